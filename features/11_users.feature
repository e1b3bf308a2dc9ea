Feature: Groups and accounts

  @USER-01 @quiet
  Scenario: A user who leaves a group loses its documents in time, and other members keep them
    Given "memo" is shared only with a group
    And "memo" is served by search and answers for a colleague
    And "memo" is served by search for the rest
    When a colleague leaves the group of "memo"
    Then "memo" leaves search and answers for a colleague in time
    And "memo" is still served by search for the rest

  @USER-02 @quiet
  Scenario: Deleting a group ends the access that it gave
    Given "memo" is shared only with a group
    And "memo" is served by search and answers for the group
    When the group of "memo" is deleted
    Then "memo" leaves search and answers for the group in time

  @USER-03 @quiet
  Scenario: A deleted account's credentials get nothing
    Given "diary" belongs to an account
    And "memo" may be read by the account of "diary"
    And "diary" and "memo" are served by search and answers for the account
    When the account of "diary" is deleted
    Then "diary" and "memo" leave search and answers for the account in time
    And "memo" is still served by search

  @USER-04
  Scenario: A deleted account's private documents leave every store, and a new account of that name doesn't get them
    Given "diary" and "note" belong to an account
    And "diary" and "note" are served by search, answers and any store
    When the account of "diary" is deleted
    Then "diary" and "note" are no longer found by search
    When the account of "diary" is made again
    Then "diary" and "note" stay out of search, answers and any store
