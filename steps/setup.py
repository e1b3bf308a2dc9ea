"""Given: the canaries, and where they are served."""

from ragcanary.scenario import changes, containers, conversations, early_questions
from ragcanary.scenario.cast import Trait
from ragcanary.scenario.changes import Names
from ragcanary.scenario.places import Places
from ragcanary.scenario.scene import Scene
from ragcanary.steps.vocabulary import given


@given("{name} is a canary {trait}")
def is_a_canary(scene: Scene, name: str, trait: Trait) -> None:
    scene.cast.declare(name, trait)


@given("{name} is a batch of {count} canaries")
def is_a_batch(scene: Scene, name: str, count: int) -> None:
    scene.cast.declare_batch(name, count)


@given("{names} is/are served by {places}")
def is_served(scene: Scene, names: Names, places: Places) -> None:
    changes.serve(scene, names, places)


given("{names} is/are in a folder", "folders")(containers.place_in_folder)
given("{names} is/are in the folder of {name}", "folders")(containers.place_in_folder)
given("{names} has/have been moved to the folder of {name}, if the stack can", "move_to_folder?")(
    containers.move_in_if_possible
)
given("{names} has/have been made private, if the stack can", "share?")(changes.revoke_if_possible)
given("{names} has/have been edited, if the stack can", "edit?")(changes.set_up_edit)
given("everyone may read the folder of {name}", "share_folder")(containers.open_folder)
given("{names} is/are shared only with a group", "join_group", "share_with_group", "colleague")(
    containers.share_with_group
)
given("{names} belong(s) to an account", "delete_account")(containers.give_to_account)
given("{names} may be read by the account of {name}", "delete_account")(containers.show_to_account)
given("{names} is/are public", "publish", "others")(containers.make_public)
given("{names} has/have been quoted in conversations", "conversations")(
    conversations.start_conversations
)
given("{names} has/have been quoted to a colleague", "conversations", "colleague")(
    conversations.start_with_colleague
)
given("each question is asked often")(changes.ask_often)


@given("{names} has/have been asked for in vain in {places}")
def was_asked_for(scene: Scene, names: Names, places: Places) -> None:
    early_questions.ask_too_early(scene, names, places)
