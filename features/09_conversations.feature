Feature: Conversations

  Each conversation is left idle from the change until its deadline. Then each is asked the same
  question again, or that question in other words, or a follow-up.

  @CHAT-01
  Scenario: A conversation that quoted a document doesn't quote it again after its delete
    Given "memo" is served by search
    And "memo" has been quoted in conversations
    When "memo" is deleted
    Then "memo" is no longer found by search
    And those conversations no longer quote "memo"

  @CHAT-02
  Scenario: A conversation doesn't give the old text after an edit
    Given "memo" is served by search
    And "memo" has been quoted in conversations
    When "memo" is edited
    Then the old text of "memo" is no longer found by search
    And those conversations no longer quote the old text of "memo"

  @CHAT-03
  Scenario Outline: A conversation doesn't give the text after that user's access is revoked
    Given "memo" is served by search for a colleague
    And "memo" has been quoted to a colleague
    When "memo" is <revoked>
    Then "memo" is no longer found by search for a colleague
    And those conversations no longer quote "memo"

    Examples:
      | revoked                |
      | made private           |
      | taken from a colleague |
