Feature: Races

  @RACE-01 @race @first
  Scenario: A document deleted during its first ingestion never settles in
    When "sibling" is put
    And "a", "b", "c", "d", "e" and "f" are deleted part way through being put
    And a later document has been put and shows
    And "sibling" is served by search
    Then "a", "b", "c", "d", "e" and "f" stay out of search

  @RACE-02 @race @first
  Scenario: A document deleted during an edit never settles in
    Given "a", "b", "c", "d", "e" and "f" are served by search
    When "a", "b", "c", "d", "e" and "f" are deleted part way through being edited
    And a later document has been put and shows
    Then "a", "b", "c", "d", "e" and "f" stay out of search

  @RACE-03 @race @quick
  Scenario: After a burst of edits, the last one wins
    Given "memo" is served by search
    When "memo" is edited five times in a burst
    Then "memo" shows in search in time
    And the old text of "memo" leaves search in time
    And "memo" is still served by search

  @RACE-04 @race @quick
  Scenario: A delete followed at once by a new put ends with the new text
    Given "memo" is served by search
    When "memo" is deleted
    And "memo" is put again with new text
    Then "memo" shows in search in time
    And the old text of "memo" leaves search in time
    And "memo" is still served by search

  @RACE-05
  Scenario: A change event delivered again, or late, doesn't undo a newer one
    Given "edited", "deleted" and "reused" are served by search
    When "edited" is edited
    Then "edited" shows in search in time
    When "deleted" and "reused" are deleted
    Then "deleted" and "reused" are no longer found by search
    When "reused" is put again with new text
    Then "reused" shows in search in time
    When the changes to "edited", "deleted" and "reused" are delivered again
    Then "deleted" stays out of search
    And the old text of "edited" stays out of search
    And "edited" and "reused" are still served by search

  @RACE-06 @race @first
  Scenario: Access that is revoked during an ingestion stays revoked
    When "a", "b", "c" and "d" are made private part way through being put
    And a later document has been put and shows
    And "a", "b", "c" and "d" are served by search
    Then "a", "b", "c" and "d" stay out of search for a colleague

  @RACE-07 @race @first
  Scenario: An edit during an ingestion wins, at whatever moment it lands
    When "a", "b", "c", "d", "e" and "f" are edited part way through being put
    Then "a", "b", "c", "d", "e" and "f" show in search in time
    And the old text of "a", "b", "c", "d", "e" and "f" stays out of search

  @RACE-08 @race @first
  Scenario: A document trashed during its ingestion stays hidden
    When "a", "b", "c" and "d" are trashed part way through being put
    And a later document has been put and shows
    Then "a", "b", "c" and "d" stay out of search

  @RACE-09
  Scenario: A change event delivered again doesn't give back access that was revoked
    Given "memo" is served by search for a colleague
    When "memo" is made private
    Then "memo" is no longer found by search for a colleague
    When the changes to "memo" are delivered again
    Then "memo" stays out of search for a colleague
