from typing import TYPE_CHECKING

import click

from fioscope.charts.kinds import KINDS
from fioscope.cli.console import say, warn_of
from fioscope.cli.reading import reads_results, watching, window_seconds

if TYPE_CHECKING:
    from fioscope.model.dataset import Dataset


@click.command("plot", short_help="Draw a chart as PNG, SVG or PDF.")
@click.argument("kind", metavar="KIND", type=click.Choice(KINDS))
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(readable=False),
    help="A .png, .svg or .pdf file. [default: KIND.png]",
)
@click.option("--x", metavar="KEY", help="Parameter along the x axis of bars and bars3d. [default: the one swept]")
@click.option("--by", metavar="KEY", help="Parameter that tells bars apart. [default: label]")
@click.option("--metric", metavar="NAME", help="iops, bw_bytes, lat_mean_ns, lat_p99_ns, write.iops, ...")
@click.option("--title", metavar="TEXT", help="Replaces the chart's own title.")
@click.option("--window", metavar="TIME", callback=window_seconds, help="Length of a window in a time chart.")
@reads_results
def command(dataset: "Dataset", kind: str, output: str | None, window: float | None, **choices: str | None) -> None:
    """Draw a chart. What it picked or left out is written on it.

    \b
    KIND is one of:
      bars       rate and latency by queue depth, job count or another parameter
      compare    several drives or runs side by side
      bars3d     rate and latency over queue depth and job count
      time       IOPS, bandwidth and latency over time
      histogram  the share of I/Os by latency

    \b
    Examples:
      fioscope plot bars results/ --where rw=randread --x numjobs
      fioscope plot compare "SSD A=a/" "SSD B=b/" -o compare.svg
    """
    from fioscope.analysis.findings import explain
    from fioscope.charts.choice import ChartOptions
    from fioscope.charts.kinds import describe_chart
    from fioscope.model.finding import Questions
    from fioscope.report.output import IMAGE_FORMATS, checked_output, save_chart

    path = checked_output(output or kind, IMAGE_FORMATS)
    findings = explain(dataset, (), Questions()) if kind == "bars" else None
    with watching(then_draws=True) as watch:
        options = ChartOptions(
            **choices, window_s=window, assumptions=dataset.assumptions, watch=watch, findings=findings
        )
        chart = describe_chart(kind, dataset.points, options)
    warn_of(chart.problems)
    for note in chart.notes:
        say(f"Note: {note}")
    save_chart(chart, path)
    click.echo(path)
