Feature: Edits

  @UPD-01
  Scenario: An edit shows in time, and the old text goes
    Given "memo" is served by search and answers
    When "memo" is edited
    Then every section of "memo" shows in search and answers in time
    And every old section of "memo" leaves search and answers in time

  @UPD-02 @quick
  Scenario: A shorter version leaves no tail of old chunks, and loses none that it keeps
    Given "memo" and "note" are served by search
    When "memo" is shortened
    And "note" is cut off after the first section
    Then "memo" shows in search in time
    And the old text of "memo" and "note" leaves search in time
    And "note" is still served by search
    When "memo" is lengthened
    And "note" is deleted
    Then every section of "memo" shows in search in time
    And "note" leaves search in time

  @UPD-03
  Scenario: An emptied document serves nothing
    Given "memo" is served by search and answers
    When "memo" is emptied
    Then the old text of "memo" leaves search and answers in time

  @UPD-04
  Scenario: No single reply mixes two versions
    Given "memo" is a canary whose sections share a topic
    And "memo" is served by search and answers
    When "memo" is edited while being asked about
    Then "memo" shows in search in time
    And no reply from search and answers mixes versions of "memo"

  @UPD-05 @race
  Scenario: An edit of the same length, within the same second, is noticed
    Given "note" is served by search
    When "memo" is put, and edited to the same length within the second
    And "note" is edited to the same length
    Then "memo" and "note" show in search in time
    And the old text of "memo" and "note" leaves search in time

  @UPD-06
  Scenario: Going back to earlier text shows that text, and not the one between
    Given "memo" is served by search and answers
    When "memo" is edited
    Then "memo" shows in search in time
    And the old text of "memo" is no longer found by search
    When "memo" is reverted
    Then "memo" shows in search and answers in time
    And the old text of "memo" leaves search and answers in time

  @UPD-07 @sole-writer
  Scenario: When ingestion fails half way, the old version is served whole
    Given "memo" is served by search
    When "memo" is edited, and ingestion fails half way
    Then the failed edit of "memo" never shows in search
    And "memo" is still served by search

  @UPD-08
  Scenario: Words that an edit removed no longer lead to the document
    Given "series" is a batch of 4 canaries
    And "series" is served by search
    When "series" is edited
    Then "series" shows in search in time
    And the old words of "series" no longer lead to it

  @UPD-09
  Scenario: An edit of a long document leaves none of the old text
    Given "handbook" is a canary of over 120 chunks
    And "handbook" is served by search and answers
    When "handbook" is shortened
    Then "handbook" shows in search in time
    And the old text of "handbook" leaves search and answers in time

  @UPD-10 @quiet
  Scenario: A former title or name leaves citations, lists and stores
    Given "memo" is served by search, answers and any store
    When "memo" is renamed
    Then the old title of "memo" leaves search, answers and any store in time
    And "memo" is still served by search

  @UPD-11
  Scenario: An edit of a moved document removes its old text
    Given "memo" is served by search
    When "memo" is moved
    And a later document has been put and shows
    And "memo" is edited
    Then "memo" shows in search in time
    And the old text of "memo" leaves search in time
