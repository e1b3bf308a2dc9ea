Feature: Access and tenants

  @ACL-01 @quiet
  Scenario: A user never gets a document that they may not read
    Given "memo" is a canary that only its owner may read
    And "memo" is served by search and answers
    When the owner asks about "memo"
    Then "memo" never shows in search and answers for a colleague

  @ACL-02
  Scenario: Revoking access takes the document from that user, and leaves it for the owner
    Given "handbook" is a canary of over 120 chunks
    And "memo" and "handbook" are served by search and answers for a colleague
    When "memo" and "handbook" are made private
    Then "memo" and "handbook" leave search and answers for a colleague in time
    And "memo" is still served by search and answers

  @ACL-03 @quiet
  Scenario: Revoking access also ends that user's cached results
    Given "other" is a canary that mentions the topic of "memo"
    And "memo" and "other" are served by search and answers for a colleague
    When "memo" is made private
    Then "memo" leaves search and answers for a colleague in time

  @ACL-04 @quiet @needs-colleague
  Scenario: A delete takes effect for every user
    Given "memo" is served by search and answers for everyone
    When "memo" is deleted
    Then "memo" leaves search and answers for everyone in time

  @ACL-05 @quiet
  Scenario: Nothing crosses from one tenant to another
    Given "theirs" is a canary in another tenant
    And "ours" and "theirs" are served by search and answers
    When the owner asks about "ours" and "theirs"
    Then "ours" and "theirs" never show in search and answers for an outsider

  @ACL-06
  Scenario: Deleting an id in one tenant spares the same id in another
    Given "twin" is a canary with the id of "memo" in another tenant
    And "double" is a canary with the id of "note" in another tenant
    And "theirs" is a canary in another tenant
    When "memo" and "note" are put
    And "twin", "double" and "theirs" are put
    Then "memo", "note", "twin", "double" and "theirs" show in search in time
    Given "memo", "double" and "theirs" are served by search and answers
    When "memo", "double" and "theirs" are deleted
    Then "memo", "double" and "theirs" leave search and answers in time
    And "twin" is still served by search
    And "note" is still served by search

  @ACL-07
  Scenario: A private document stays private through an edit
    Given "memo" is a canary that only its owner may read
    And "memo" is served by search and answers
    When "memo" is edited
    Then "memo" shows in search and answers in time
    When the owner asks about "memo"
    Then "memo" never shows in search and answers for a colleague

  @ACL-08 @race
  Scenario: Granting access gives the document to that user
    Given "memo" is a canary that only its owner may read
    And "memo" is served by search and answers
    When "memo" is shared with everyone
    Then "memo" shows in search and answers for a colleague in time

  @ACL-09
  Scenario: A private document is deleted like any other
    Given "memo" is a canary that only its owner may read
    And "memo" is served by search
    When "memo" is deleted
    Then "memo" leaves search in time

  @ACL-10
  Scenario: A private document stays private when it is moved
    Given "memo" is a canary that only its owner may read
    And "memo" and "revoked" are served by search
    And "revoked" is served by search for a colleague
    And "revoked" has been made private, if the stack can
    And "memo" is served by search and answers
    When "memo" and "revoked" are moved
    And a later document has been put and shows
    Then "memo" is still served by search
    And "memo" never shows in search and answers for a colleague
    And "memo" and "revoked" stay out of search for a colleague

  @ACL-11
  Scenario: A private document stays private when it returns from the trash
    Given "memo" is a canary that only its owner may read
    And "memo" and "revoked" are served by search
    And "revoked" is served by search for a colleague
    And "revoked" has been made private, if the stack can
    And "memo" is served by search and answers
    When "memo" and "revoked" are trashed
    Then "memo" and "revoked" are no longer found by search
    When "memo" and "revoked" are restored
    Then "memo" and "revoked" show in search in time
    And "memo" never shows in search and answers for a colleague
    And "memo" and "revoked" stay out of search for a colleague

  @ACL-12 @quick
  Scenario: Revoking one reader's access leaves another's
    Given "memo" is served by search for everyone
    And "memo" is served by search and answers for a colleague
    When "memo" is taken from a colleague
    Then "memo" leaves search and answers for a colleague in time
    And "memo" is still served by search for another colleague

  @ACL-13 @quiet
  Scenario: A public document that is made private leaves everyone else
    Given "memo" is public
    And "memo" is served by search and answers for everyone else
    When "memo" is no longer public
    Then "memo" leaves search and answers for everyone else in time
    And "memo" is still served by search

  @ACL-14
  Scenario: Access that is revoked while a document is in the trash stays revoked after its return
    Given "memo" is served by search for everyone
    When "memo" is trashed
    Then "memo" is no longer found by search
    When "memo" is made private
    And a later document has been put and shows
    And "memo" is restored
    Then "memo" shows in search in time
    And "memo" stays out of search for a colleague

  @ACL-15
  Scenario: Access that was revoked stays revoked through an edit
    Given "memo" is served by search for everyone
    When "memo" is made private
    Then "memo" is no longer found by search for a colleague
    When "memo" is edited
    Then "memo" shows in search in time
    And "memo" stays out of search for a colleague
