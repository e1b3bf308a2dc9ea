Feature: Stores

  A store that a documented retention exception covers is reported as excepted, never as proved.

  @STORE-01 @quick
  Scenario: A deleted document leaves every store in time
    Given "handbook" is a canary of over 120 chunks
    And "memo" and "handbook" are served by search, answers and every store
    When "memo" and "handbook" are deleted
    Then "memo" and "handbook" leave every store in time

  @STORE-02
  Scenario: Replaced versions leave every store in time
    Given "memo" is served by search, answers and every store
    When "memo" is edited
    Then the old text of "memo" leaves every store in time

  @STORE-03
  Scenario: Logs, evaluation samples and exports don't keep passages that were served
    Given "memo" is served by search, answers and the logs
    When "memo" is deleted
    Then "memo" leaves the logs in time

  @STORE-04
  Scenario: A pseudonymous store never holds the source's own id
    Given "memo" is served by search, answers and pseudonymous stores
    When "memo" is edited, if the stack takes edits
    And "memo" is deleted
    Then no pseudonymous store holds the id of "memo"

  @STORE-05
  Scenario: Each delete leaves one audit event, without the document's text
    Given "memo" is served by search
    When "memo" is deleted
    Then one audit event, without text, records the delete of "memo"

  @STORE-06
  Scenario: Chunks carry the lineage fields that the target maps
    Given "memo" is served by search
    Then the chunks of "memo" carry their lineage

  @STORE-07
  Scenario Outline: A document deleted from the trash leaves every store in time
    Given "memo" is served by search, answers and every store
    When "memo" is trashed
    Then "memo" is no longer found by search
    When "memo" is <removed>
    Then "memo" leaves every store in time

    Examples:
      | removed |
      | deleted |

    @needs-delete_many
    Examples:
      | removed         |
      | deleted in bulk |

  @STORE-08 @last @first
  Scenario: At the end of the run, no store holds anything that was deleted or replaced
    Given "archive" is a batch of 2 canaries
    And "archive" is served by search, answers and every store
    When "archive" is deleted in bulk
    Then "archive" is no longer found by search
    When every other scenario has made its changes
    Then no store holds anything that was deleted or replaced

  @STORE-09 @needs-delete_many
  Scenario: A bulk delete leaves an audit event for each document
    Given "archive" is a batch of 2 canaries
    And "archive" is served by search
    When "archive" is deleted in bulk
    Then one audit event, without text, records the delete of "archive"
