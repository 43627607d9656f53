"""A function or a class of options as a command. Click splits the words and prints the help."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any

import click

from eros.core import configuration
from eros.core.configuration import CONFIG, REQUIRED, BadOption, Declaration, Target
from eros.core.option_types import flag

AsJson = Annotated[bool, flag("Print JSON, an object a line.", name="json")]
AsJsonObject = Annotated[bool, flag("Print one JSON object.", name="json")]


def daemons() -> Iterator[Target]:
    """The robot's file serves every command that reads its crawl, and the server's serves `eros status`."""
    from eros.robot.options import DaemonOptions
    from eros.server.options import ServerOptions

    yield from (DaemonOptions, ServerOptions)


class Command(click.Command):
    """Invoking it calls the target. Its --config file may also be one of the `others`; None takes no file."""

    def __init__(
        self, name: str, target: Target, others: Callable[[], Iterable[Target]] | None = daemons, **more: Any
    ) -> None:
        known = {"config": Declaration(CONFIG, None)} if others else {}
        known |= configuration.declarations(target)
        more.setdefault("help", inspect.getdoc(target))
        super().__init__(name, params=[_parameter(*each) for each in known.items()], **more)
        self._target, self._others = target, others or tuple

    def invoke(self, ctx: click.Context) -> Any:
        typed = {name: value for name, value in ctx.params.items() if value != ()}
        try:
            choices = configuration.read(self._target, typed, self._others)
        except BadOption as error:
            parameter = next(each for each in self.params if each.name == error.name)
            if error.reason is None:
                raise click.MissingParameter(ctx=ctx, param=parameter) from None
            raise click.BadParameter(error.reason, ctx, parameter) from None
        return configuration.build(self._target, choices)


def command_of(name: str, **more: Any) -> Callable[[Target], Command]:
    """A decorator."""
    return lambda function: Command(name, function, **more)


def _parameter(name: str, declaration: Declaration) -> click.Parameter:
    option, default = declaration
    if option.positional:
        return click.Argument(
            [name], required=False, nargs=-1 if option.repeats else 1, metavar=option.metavar
        )
    word, note = name.replace("_", "-"), ""
    if default is REQUIRED:
        note = "required"
    elif option.negatable:
        note = f"default: {'' if default else 'no-'}{word}"
    elif option.variable:
        note = f"env var: {option.variable}"
    elif option.metavar and (shown := str(option.show(default))) not in ("None", "()"):
        note = f"default: {shown}"
    return click.Option(
        [f"--{word}" + f"/--no-{word}" * option.negatable, name],
        help=option.help + f"  [{note}]" * bool(note),
        metavar=option.metavar,
        multiple=option.repeats,
        is_flag=not option.metavar,
        default=None,
    )
