Feature: Nothing comes back

  @BACK-01 @alone
  Scenario: A deleted document stays gone after a re-index
    Given "memo" is served by search and answers
    And "note" is served by search
    When "memo" is deleted
    Then "memo" is no longer found by search
    When "note" is deleted while the stack is re-indexed
    Then "memo" stays out of search and answers
    And "note" stays out of search

  @BACK-02 @alone
  Scenario: Deleted or replaced text stays gone after a restart, also one in the middle of the change
    Given "memo" and "note" are served by search and answers
    And "draft" is served by search
    When "memo" is deleted
    Then "memo" is no longer found by search
    Given "draft" has been edited, if the stack can
    When "note" is deleted
    And the stack is restarted
    Then "memo" and "note" stay out of search and answers
    And "draft" shows in search in time
    And the old text of "draft" stays out of search

  # It goes first, since the stack may retry the ingestions that other sole writers break.
  @BACK-03 @sole-writer @first
  Scenario: The newest document, once deleted, doesn't return with the next put
    Given "newest" is served by search and answers
    When "newest" is deleted
    Then "newest" is no longer found by search
    When "next" is put
    Then every section of "next" shows in search in time
    And "newest" stays out of search and answers

  @BACK-04 @last
  Scenario: At the end of the run, nothing that was deleted, replaced or revoked has come back
    Given "memo" is served by search
    When "memo" is deleted
    Then "memo" leaves search in time
    When every other scenario has made its changes
    And a later document has been put and shows
    Then nothing that was deleted or replaced has come back

  @BACK-05 @alone
  Scenario: A trashed document stays hidden after a re-index
    Given "memo" is served by search and answers
    When "memo" is trashed
    Then "memo" is no longer found by search
    When the stack is re-indexed
    Then "memo" stays out of search and answers
