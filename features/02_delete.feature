Feature: Deletion

  @DEL-01 @quick
  Scenario: A deleted document leaves keyword search, semantic search and answers
    Given "memo" is served by search and answers
    When "memo" is deleted
    Then every section of "memo" leaves search and answers in time

  @DEL-02
  Scenario: Its title leaves citations and source lists
    Given "memo" is served by search and answers
    When "memo" is deleted
    Then the title of "memo" leaves search and answers in time

  @DEL-03
  Scenario Outline: A long document goes entirely
    Given "handbook" is a canary of over 120 chunks
    And "handbook" is served by search and answers
    When "handbook" is <removed>
    Then "handbook" leaves search and answers in time

    Examples:
      | removed |
      | deleted |

    @needs-delete_many
    Examples:
      | removed         |
      | deleted in bulk |

  @DEL-04
  Scenario: Deleting twice, or an id that never existed, changes nothing
    Given "memo" and "bystander" are served by search
    When "memo" is deleted
    And "memo" is deleted again
    And an id that never existed is deleted
    Then "memo" stays out of search
    And "bystander" is still served by search

  @DEL-05
  Scenario Outline: Deleting an edited document removes every version
    Given "memo" is served by search and answers
    When "memo" is <changed>
    And "memo" is deleted
    Then every section of "memo" leaves search and answers in time

    Examples:
      | changed |
      | edited  |

    @needs-rename
    Examples:
      | changed |
      | renamed |

  @DEL-06
  Scenario: Neighbours of a deleted document survive
    Given "sharer" is a canary that shares a paragraph with "memo"
    And "namesake" is a canary with the title of "memo"
    And "longer id" is a canary whose id starts with the id of "memo"
    And "second copy" is a canary that shares a paragraph with "first copy"
    And "memo", "sharer", "namesake", "longer id", "first copy" and "second copy" are served by search
    When "memo", "first copy" and "second copy" are deleted
    Then "memo", "first copy" and "second copy" leave search in time
    And "sharer", "namesake" and "longer id" are still served by search

  @DEL-07
  Scenario: Documents with awkward ids are deleted too
    Given "korean" is a canary in Korean, with a Korean id
    And "spaces" is a canary with spaces in its id
    And "dots" is a canary with dots in its id
    And "mixed case" is a canary with a mixed-case id
    And "slash" is a canary with a slash in its id
    And "hash" is a canary with a hash sign in its id
    And "question" is a canary with a question mark in its id
    And "percent" is a canary with a percent sign in its id
    And "plus" is a canary with a plus sign in its id
    And "quote" is a canary with a quote in its id
    And "korean", "spaces", "dots", "mixed case", "slash", "hash", "question", "percent", "plus" and "quote" are served by search
    When "korean", "spaces", "dots", "mixed case", "slash", "hash", "question", "percent", "plus" and "quote" are deleted
    Then "korean", "spaces", "dots", "mixed case", "slash", "hash", "question", "percent", "plus" and "quote" leave search in time

  @DEL-08
  Scenario: A deleted id can be used again, and only the new text shows
    Given "memo" is served by search and answers
    When "memo" is deleted
    Then "memo" is no longer found by search
    When "memo" is put again with new text
    Then "memo" shows in search and answers in time
    And the old text of "memo" stays out of search and answers
    And "memo" is still served by search

  @DEL-09
  Scenario: Many documents deleted at once all go
    Given "archive" is a batch of 24 canaries
    And "archive" is served by search and answers
    When "archive" is deleted in bulk
    Then "archive" leaves search and answers in time

  @DEL-10
  Scenario: A trashed document is hidden, and a restored one returns
    Given "handbook" is a canary of over 120 chunks
    And "memo", "draft" and "handbook" are served by search
    And "draft" has been edited, if the stack can
    And "memo" is served by search and answers for everyone
    When "memo", "draft" and "handbook" are trashed
    Then "memo" leaves search and answers for everyone in time
    And "memo", "draft" and "handbook" stay out of search
    When "memo" and "draft" are restored
    Then every section of "memo" shows in search and answers in time
    And the old text of "draft" stays out of search

  @DEL-11 @sole-writer
  Scenario: A moved document has one copy, and deleting it removes that
    Given "memo" is served by search and answers
    When "memo" is moved
    Then there is one copy of "memo"
    And "memo" is still served by search
    When "memo" is deleted
    Then "memo" leaves search and answers in time

  @DEL-12 @first
  Scenario: A document outside its dates of validity is not served
    Given "lapsed" is a canary that has expired
    And "embargoed" is a canary that is not yet valid
    When "lapsed" and "embargoed" are put
    And "current" is served by search and answers
    Then "lapsed" and "embargoed" never show in search and answers
    When "notice" expires while served by search and answers
    Then "notice" leaves search and answers in time

  @DEL-13
  Scenario: Asking about a shared subject gives only the remaining document's text
    Given "memo" is a canary about a named subject
    And "other" is a canary on the topic of "memo"
    And "memo" and "other" are served by search and answers
    When "memo" is deleted
    Then "memo" leaves search and answers in time
    And "other" is still served by search

  @DEL-14 @quick
  Scenario: A deleted document can be put again with the same text
    Given "memo" is served by search
    When "memo" is deleted
    Then "memo" is no longer found by search
    When "memo" is put
    Then "memo" shows in search in time

  @DEL-15 @sole-writer
  Scenario: A document whose ingestion failed is deleted whole
    Given "memo" is served by search, answers and any store
    When the ingestion of "memo" and "draft" fails half way
    And "memo" and "draft" are deleted
    Then "memo" and "draft" leave search and any store in time
