"""The `derive` command. Each subcommand is the `command` of a module in `derive.cli.commands`."""

import os
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

import derive
from derive.cli import commands
from derive.core.errors import DeriveError, suggestion


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.list_commands(ctx):
            command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
            return command
        if not ctx.resilient_parsing:
            ctx.fail(f"unknown command {cmd_name!r}. {suggestion(cmd_name, self.list_commands(ctx))}")
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DeriveError as error:
            click.echo(f"derive: {error}", err=True)
            ctx.exit(error.exit_status)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except OSError as error:
            click.echo(f"derive: {error.filename or 'output'}: {error.strerror}.", err=True)
            ctx.exit(1)
        except Exception as error:
            if os.environ.get("DERIVE_DEBUG"):
                raise
            cause = f"{type(error).__name__}: {str(error)[:200]}"
            click.echo(f"derive: internal error ({cause}). Set DERIVE_DEBUG=1 to see where.", err=True)
            ctx.exit(1)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(derive.__version__, prog_name="derive")
def main() -> None:
    """Derive, expand, compile and verify the equations of a learning model.

    MODEL is a built-in name or the path of a TOML file. NAME=VALUE takes a number or an expression.

    \b
    Example:
      derive eval scm convergence.eta_max K=3 T=1
    """
    sys.setrecursionlimit(10_000)
