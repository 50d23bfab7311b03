"""From the flags that commands share to the API's keywords."""

from collections.abc import Sequence
from typing import Any

from descentlab.support.options import option
from descentlab.support.user_code import load_function, names_a_function


def data_keywords(features: tuple[str, ...], **flags: Any) -> dict[str, Any]:
    """The flags that were given with DATA, as the keywords of `dl.load`."""
    flags |= {"features": list(features) or None}
    return {name: value for name, value in flags.items() if value not in (None, ())}


def problem_from(**flags: Any) -> Any:
    from descentlab import load

    return load(**data_keywords(**flags))


def resolved(name: str) -> Any:
    """A name, or the function that FILE.py:FUNCTION names."""
    return load_function(name) if names_a_function(name) else name


def _taken(arguments: dict[str, Any], *own: str) -> dict[str, Any]:
    """Remove these, and the options of any run, from `arguments`. Return those that were given."""
    names = (*own, "steps", "tolerance", "batch_size", "sampling", "precision")
    return {name: value for name in names if (value := arguments.pop(name)) is not None}


def take_training(arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove the `training` options from `arguments`, and return those given, as `dl.train`'s."""
    given = _taken(arguments, "optimizer", "schedule", "learning_rate", "momentum", "units")
    given |= {name: resolved(given[name]) for name in given.keys() & {"optimizer", "schedule"}}
    if own := arguments.pop("settings"):
        if name := min(own.keys() & given.keys(), default=None):
            raise ValueError(f"{option(name)} and --set {name} are one setting: give just one.")
        given["settings"] = own
    return given


def training_for(problem: Any, given: dict[str, Any]) -> dict[str, Any]:
    """With `--set` applied, and the problem's own way of being trained where none was chosen."""
    usual = problem.usual_training
    if "optimizer" in given:
        usual = {name: value for name, value in usual.items() if name == "batch_size"}
    given = usual | given
    if own := given.pop("settings", None):
        from descentlab.optimizers.resolve import as_optimizer, as_schedule
        from descentlab.optimizers.settings import shared_out

        chosen = (
            as_optimizer(given.get("optimizer", "gd")),
            as_schedule(given.get("schedule", "constant")),
        )
        [given["optimizer"]], [given["schedule"]] = shared_out([chosen[0]], [chosen[1]], own)
    return given


def take_race(arguments: dict[str, Any]) -> dict[str, Any]:
    """The same for the `race` options, as `dl.compare`'s; but `--set` stays."""
    given = _taken(arguments, "seeds", "trials", "tune", "cache")
    entered = [resolve_all(arguments.pop(name)) for name in ("optimizers", "schedules")]
    return given | {"optimizers": entered[0], "schedules": entered[1], "seed": arguments["seed"]}


def with_settings(
    race: dict[str, Any], settings: dict[str, Any], usual: Sequence[str]
) -> dict[str, Any]:
    """`race`, with `--set` applied. `usual` are the optimisers that race if none was named."""
    if not settings:
        return race
    from descentlab.optimizers.resolve import optimizers_from, schedules_from
    from descentlab.optimizers.schedules import DEFAULT_SCHEDULES
    from descentlab.optimizers.settings import shared_out

    optimizers = optimizers_from(race["optimizers"] or usual)
    entered = shared_out(
        optimizers, schedules_from(race["schedules"] or DEFAULT_SCHEDULES), settings
    )
    return race | {"optimizers": entered[0], "schedules": entered[1]}


def resolve_all(names: tuple[str, ...]) -> list[Any] | None:
    return [
        {name.rpartition(":")[2]: resolved(name)} if names_a_function(name) else name
        for name in dict.fromkeys(names)
    ] or None


def keep_programs() -> None:
    """Only the command line keeps compiled programs on disk: a library should leave no files."""
    from descentlab.training import disk_cache

    disk_cache.enable()
