from ragcanary.cli import main

main()
