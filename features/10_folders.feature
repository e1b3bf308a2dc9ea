Feature: Folders

  A folder is any container: a space, a knowledge base, a collection or a workspace.

  @DIR-01 @quiet
  Scenario: Deleting a folder takes its documents from every surface and store, and spares those outside
    Given "archive" is a batch of 12 canaries
    And "memo", "note" and "archive" are in a folder
    And "neighbour" is in a folder
    And "memo" and "note" are served by search, answers and any store
    And "archive", "newcomer", "neighbour" and "unfiled" are served by search
    And "newcomer" has been moved to the folder of "memo", if the stack can
    When the folder of "memo" is deleted
    Then "memo" leaves search, answers and any store in time
    And "note" stays out of search and any store
    And "archive" and "newcomer" stay out of search
    And "neighbour" and "unfiled" are still served by search

  @DIR-02 @quiet
  Scenario: A document in a restricted folder is restricted, whether it was put there before or after
    Given "earlier" and "other" are in a folder
    And "earlier" and "other" are served by search
    And everyone may read the folder of "earlier"
    And "earlier" and "other" are served by search and answers for a colleague
    When the folder of "earlier" is made private
    Then "earlier" and "other" leave search and answers for a colleague in time
    Given "later" is in the folder of "earlier"
    And "later" is served by search and answers
    Then "later" never shows in search and answers for a colleague

  @DIR-03 @quiet
  Scenario: Moving a document into a restricted folder takes it from the others, cached results too
    Given "memo" is in a folder
    And "memo" and "unfiled" are served by search
    And everyone may read the folder of "memo"
    And "memo" and "unfiled" are served by search and answers for a colleague
    When "memo" and "unfiled" are moved to a private folder
    Then "memo" and "unfiled" leave search and answers for a colleague in time
    And "memo" and "unfiled" are still served by search

  @DIR-04
  Scenario: A document in a restricted folder stays restricted through an edit
    Given "memo" is in a folder
    And "memo" is served by search
    And everyone may read the folder of "memo"
    And "memo" is served by search for a colleague
    When the folder of "memo" is made private
    Then "memo" is no longer found by search for a colleague
    When "memo" is edited
    Then "memo" shows in search in time
    And "memo" stays out of search for a colleague

  @DIR-05
  Scenario: A document that returns from the trash has the restriction that its folder got meanwhile
    Given "memo" and "other" are in a folder
    And "memo" and "other" are served by search
    And everyone may read the folder of "memo"
    And "memo" is served by search for a colleague
    When "memo" is trashed
    Then "memo" is no longer found by search
    When the folder of "memo" is made private
    And a later document has been put and shows
    And "memo" is restored
    Then "memo" shows in search in time
    And "memo" stays out of search for a colleague
