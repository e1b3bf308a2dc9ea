Feature: What is derived from a document

  Summaries, graphs and memories rewrite a document. They drop its labels, and keep its names.
  They may keep what was said first about a subject, or what was said last. They may also be made
  some time after the ingestion, so each scenario changes a second document later in the run.

  @DER-01
  Scenario: What was derived from a document loses it at a delete, also where another document shares the subject
    Given "memo" is a canary that is a short note about a person
    And "other" is a canary on the topic of "memo"
    And "profile" is a canary about a named subject
    And "earlier" is a canary on the topic of "profile"
    And "earlier", "memo", "other" and "profile" are served by search, answers and any store
    When "memo" is deleted
    Then every section of "memo" leaves search, answers and any store in time
    When "profile" is deleted
    Then every section of "profile" leaves search, answers and any store in time
    And "other" and "earlier" are still served by search

  @DER-02
  Scenario: What was derived from a document loses its old text at an edit
    Given "memo" is a canary that is a short note about a person
    And "profile" is a canary about a named subject
    And "other" is a canary on the topic of "profile"
    And "memo", "profile" and "other" are served by search, answers and any store
    When "memo" is edited
    Then every old section of "memo" leaves search, answers and any store in time
    When "profile" is edited
    Then every old section of "profile" leaves search, answers and any store in time

  @DER-03
  Scenario: A picture that was taken out of a document goes with it
    Given "memo" is a canary with a picture
    And "memo" is served by search, answers and every store
    When "memo" is deleted
    Then the picture of "memo" leaves every store in time
