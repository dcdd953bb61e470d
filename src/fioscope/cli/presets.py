import click


@click.command("presets", short_help="List the built-in plans, or print one to edit.")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the presets, or print the one named as a plan file.

    \b
    Examples:
      fioscope presets
      fioscope presets quick > mine.toml && fioscope run /mnt/data --plan mine.toml
    """
    from fioscope.bench.plan_file import preset_names, preset_text, read_preset

    if name is not None:
        click.echo(preset_text(name), nl=False)
        return
    for each in preset_names():
        click.echo(f"{each:<10}{read_preset(each).description}")
