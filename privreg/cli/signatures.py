"""Commands for keys and signatures. Both read the password from COSIGN_PASSWORD."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

import privreg
from privreg.cli.answers import Commands, answer

app = Commands()


def _wrote(files: Iterable[object]) -> None:
    answer(paths=(paths := list(map(str, files))))
    typer.echo("\n".join(paths))


@app.command()
def keygen(
    name: Annotated[str, typer.Argument(help="The key files' name, such as a role.")],
    out: Annotated[Path, typer.Option(help="The folder for NAME.key and NAME.pub.")] = Path(),
) -> None:
    """Make a key pair that cosign reads too. The password comes from COSIGN_PASSWORD."""
    _wrote(privreg.keygen(name, out=out))


@app.command()
def sign(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="The files to sign.")],
    key: Annotated[str, typer.Option(help="A key file, env://VARIABLE, a KMS URI, keyless or keyless://TOKEN_FILE.")],
    trust: Annotated[str | None, typer.Option(help="A trust file that must list the signer. Keyless needs it.")] = None,
    role: Annotated[str | None, typer.Option(help="The role to sign in, with --trust.")] = None,
) -> None:
    """Put a Sigstore bundle, FILE.sigstore.json, beside each file."""
    _wrote(privreg.sign(*files, key=key, trust=trust, role=role))
