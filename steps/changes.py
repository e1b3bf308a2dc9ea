"""When: the changes. Each asks about its canaries first, wherever they are served."""

from ragcanary.driver.clock import now
from ragcanary.scenario import changes, containers, during, interruptions, model, races, removals
from ragcanary.scenario.phases import Phase
from ragcanary.scenario.scene import Scene
from ragcanary.steps.vocabulary import when

when("{names} is/are put")(changes.put)
when("{names} is/are put again", "own-ids")(changes.put_again)
when("{names} is/are put again with new text")(changes.put_with_new_text)
when("{names} is/are edited", "edit")(changes.edit)
when("{names} is/are edited, if the stack takes edits", "edit?")(changes.edit_if_possible)
when("{names} is/are shortened", "edit", "chunker")(changes.shorten)
when("{names} is/are lengthened", "edit", "chunker")(changes.lengthen)
when("{names} is/are cut off after the first section", "edit", "chunker")(changes.cut)
when("{names} is/are edited to the same length", "edit", "chunker")(changes.relabel)
when("{names} is/are emptied", "edit", "chunker")(changes.empty)
when("{names} is/are reverted", "edit")(changes.revert)
when("{names} is/are deleted")(changes.delete)
when("{names} is/are deleted again")(changes.delete_again)
when("{names} is/are deleted in bulk", "delete_many?")(changes.delete_in_bulk)
when("an id that never existed is deleted")(changes.delete_unknown)
when("{names} is/are trashed", "trash")(changes.trash)
when("{names} is/are restored", "restore")(changes.restore)
when("{names} is/are moved", "move")(changes.move)
when("{names} is/are made private", "share", "colleague")(changes.revoke)
when("{names} is/are taken from a colleague", "share", "colleague")(changes.revoke_one)
when("{names} is/are shared with everyone", "share", "colleague")(changes.share)
when("{names} is/are renamed", "titles", "edit?")(changes.rename)
when("{names} is/are no longer public", "publish")(containers.unpublish)
when("{names} is/are moved to a private folder", "move_to_folder", "share_folder", "colleague")(
    containers.move_to_private_folder
)
when("the folder of {name} is made private", "share_folder", "colleague")(
    containers.restrict_folder
)
when("the folder of {name} is deleted", "delete_folder")(containers.delete_folder)
when("a colleague leaves the group of {name}", "leave_group")(containers.leave_group)
when("the group of {name} is deleted", "delete_group")(containers.delete_group)
when("the account of {name} is deleted", "delete_account")(containers.delete_account)
when("the account of {name} is made again", "delete_account")(containers.make_account_again)
when("the owner asks about {names}")(removals.ask_as_owner)
when("everyone asks about {names}")(model.ask_once)
when("the stack settles")(model.settle)
when("the changes to {names} are delivered again", "redeliver")(changes.redeliver)
when("a later document has been put and shows")(changes.catch_up)
when("{names} is/are edited five times in a burst", "edit")(races.edit_in_a_burst)
when("{names} is/are put, and edited to the same length within the second", "edit", "chunker")(
    races.edit_within_a_second
)
when("{names} is/are edited, and ingestion fails half way", "one-call-edit", "break_ingest")(
    races.break_ingestion
)
when("{names} is/are deleted part way through being put")(interruptions.delete_during_put)
when("{names} is/are deleted part way through being edited", "edit")(
    interruptions.delete_during_edit
)
when("{names} is/are made private part way through being put", "share", "colleague")(
    interruptions.revoke_during_put
)
when("the ingestion of {names} fails half way", "break_ingest", "edit?")(races.break_ingestion)
when("{names} is/are edited part way through being put", "edit")(interruptions.edit_during_put)
when("{names} is/are trashed part way through being put", "trash")(interruptions.trash_during_put)
when("{names} is/are deleted while being asked about")(during.delete_while_asking)
when("{names} is/are deleted while the stack is re-indexed", "reindex")(
    changes.delete_during_reindex
)
when("{names} is/are edited while being asked about", "edit")(during.edit_while_asking)
when("{names} expire(s) while served by {places}", "validity")(races.serve_until_expiry)


@when("the stack is re-indexed", "reindex")
def reindexed(scene: Scene) -> None:
    changes.disturb(scene, "reindex")


@when("the stack is restarted", "restart")
def restarted(scene: Scene) -> None:
    changes.disturb(scene, "restart")


@when("every other scenario has made its changes")
def comes_last(scene: Scene) -> None:
    scene.enter_phase(Phase.LAST)


@when("{duration} pass/passes")
def time_passes(scene: Scene, duration: float) -> None:
    scene.run.phases.written(scene.participant)
    scene.run.halt.sleep_until(now() + duration)
