"""The target file: one YAML file that describes one stack."""
