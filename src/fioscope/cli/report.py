from pathlib import Path
from typing import TYPE_CHECKING

import click

from fioscope.cli.console import warn_of
from fioscope.cli.questions import asks_questions
from fioscope.cli.reading import reads_results, watching

if TYPE_CHECKING:
    from fioscope.model.dataset import Dataset
    from fioscope.model.finding import Finding, Questions
    from fioscope.model.point import Problem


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
@asks_questions
@reads_results
def command(dataset: "Dataset", questions: "Questions", output: str, title: str | None, anonymous: bool) -> None:
    """Write one self-contained HTML file with the findings, the table and the charts that suit the data.

    \b
    Examples:
      fioscope report results/
      fioscope report before/ after/ --anonymous -o share.html
    """
    from fioscope.report.output import checked_output

    path = checked_output(output, ("html", "htm"))
    _, problems = write_report(dataset, path, questions, title, anonymous)
    warn_of(problems)
    click.echo(path)


def write_report(
    dataset: "Dataset", path: Path, questions: "Questions", title: str | None = None, anonymous: bool = False
) -> "tuple[list[Finding], list[Problem]]":
    from fioscope.report.output import write_output
    from fioscope.report.page import report_page

    with watching() as watch:
        page, findings, problems = report_page(dataset, questions, watch, title, anonymous)
    write_output(path, page.encode())
    return findings, problems
