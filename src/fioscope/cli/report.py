from pathlib import Path
from typing import TYPE_CHECKING

import click

from fioscope.cli.console import warn_of
from fioscope.cli.reading import reads_results, watching

if TYPE_CHECKING:
    from fioscope.model.dataset import Dataset


@click.command("report", short_help="Write one HTML page with the table and charts.")
@click.option(
    "-o",
    "--output",
    metavar="FILE.html",
    default="report.html",
    show_default=True,
    type=click.Path(readable=False),
)
@click.option("--title", metavar="TEXT", help="Replaces the page's own title.")
@click.option("--anonymous", is_flag=True, help="Leave out serial numbers and host names, for sharing.")
@reads_results
def command(dataset: "Dataset", output: str, title: str | None, anonymous: bool) -> None:
    """Write one self-contained HTML file with the table and the charts that suit the data.

    \b
    Examples:
      fioscope report results/
      fioscope report before/ after/ --anonymous -o share.html
    """
    from fioscope.report.output import checked_output

    path = checked_output(output, ("html", "htm"))
    write_report(dataset, path, title, anonymous)
    click.echo(path)


def write_report(dataset: "Dataset", path: Path, title: str | None = None, anonymous: bool = False) -> None:
    from fioscope.report.output import write_output
    from fioscope.report.page import report_page

    with watching() as watch:
        page, problems = report_page(dataset, watch, title, anonymous)
    warn_of(problems)
    write_output(path, page.encode())
