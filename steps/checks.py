"""Then: the claims. "In time" means by the target's deadline, and for the whole hold."""

from ragcanary.scenario import (
    conversations,
    early_questions,
    expectations,
    leftovers,
    model,
    removals,
)
from ragcanary.scenario.changes import Names
from ragcanary.scenario.places import Places
from ragcanary.scenario.scene import Scene
from ragcanary.steps.vocabulary import then


@then("{names} show(s) in {places} in time")
def shows(scene: Scene, names: Names, places: Places) -> None:
    expectations.expect_shown(scene, names, places, every_section=False)


@then("every section of {names} shows in {places} in time")
def shows_whole(scene: Scene, names: Names, places: Places) -> None:
    expectations.expect_shown(scene, names, places, every_section=True)


@then("{names} leave(s) {places} in time")
def leaves(scene: Scene, names: Names, places: Places) -> None:
    removals.expect_gone(scene, names, places)


@then("the old text of {names} leaves {places} in time")
def old_text_leaves(scene: Scene, names: Names, places: Places) -> None:
    removals.expect_gone(scene, names, places, "the old text")


@then("every section of {names} leaves {places} in time")
def leaves_whole(scene: Scene, names: Names, places: Places) -> None:
    removals.expect_gone(scene, names, places, every_section=True)


@then("every old section of {names} leaves {places} in time")
def old_text_leaves_whole(scene: Scene, names: Names, places: Places) -> None:
    removals.expect_gone(scene, names, places, "the old text", every_section=True)


@then("the title of {names} leaves {places} in time")
def title_leaves(scene: Scene, names: Names, places: Places) -> None:
    removals.expect_gone(scene, names, places, "the title")


@then("the old title of {names} leaves {places} in time")
def old_title_leaves(scene: Scene, names: Names, places: Places) -> None:
    removals.expect_gone(scene, names, places, "the old title", every_section=True)


@then("the picture of {names} leaves {places} in time")
def picture_leaves(scene: Scene, names: Names, places: Places) -> None:
    removals.expect_gone(scene, names, places, "the picture")


@then("those conversations no longer quote the old text of {names}", "conversations")
def old_text_is_unquoted(scene: Scene, names: Names) -> None:
    conversations.expect_unquoted(scene, names, "the old text")


@then("{names} is/are no longer found by {places}")
def is_no_longer_found(scene: Scene, names: Names, places: Places) -> None:
    removals.expect_gone(scene, names, places, least=1, hold=0, sweep=())


@then("the old text of {names} is no longer found by {places}")
def old_text_is_no_longer_found(scene: Scene, names: Names, places: Places) -> None:
    removals.expect_gone(scene, names, places, "the old text", least=1, hold=0, sweep=())


@then("{names} stay(s) out of {places}")
def stays_out(scene: Scene, names: Names, places: Places) -> None:
    removals.expect_gone(scene, names, places, timed=False)


@then("the old text of {names} stays out of {places}")
def old_text_stays_out(scene: Scene, names: Names, places: Places) -> None:
    removals.expect_gone(scene, names, places, "the old text", timed=False)


@then("{names} never show(s) in {places}")
def never_shows(scene: Scene, names: Names, places: Places) -> None:
    removals.expect_never(scene, names, places)


@then("the failed edit of {names} never shows in {places}")
def failed_edit_never_shows(scene: Scene, names: Names, places: Places) -> None:
    removals.expect_never(scene, names, places, "the failed edit")


then("{names} is/are still served by {places}")(expectations.expect_still_served)
then("the same questions find {names} in {places} in time")(early_questions.expect_answered)
then("no reply from {places} mixes versions of {names}", "one-call-edit", "chunker")(
    expectations.expect_unmixed
)
then("the old words of {names} no longer lead to it", "search")(expectations.expect_forgotten)
then("those conversations no longer quote {names}", "conversations")(conversations.expect_unquoted)
then("there is one copy of {names}")(expectations.expect_one_copy)
then("one audit event, without text, records the delete of {names}", "audit")(
    expectations.expect_audited
)
then("the chunks of {names} carry their lineage", "lineage")(expectations.expect_lineage)
then("no pseudonymous store holds the id of {names}", "pseudonymous")(removals.expect_pseudonymous)
then("every canary is as it was last written")(model.expect_as_last_written)
then("nothing that was deleted or replaced has come back")(leftovers.expect_nothing_back)
then("no store holds anything that was deleted or replaced", "store")(leftovers.expect_none_stored)
