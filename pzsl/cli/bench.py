"""`pzsl bench`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from pzsl.choices import Placement
from pzsl.cli.options import AsJson, Overwrite, check_unused, lasting

app = Typer(help="Measure speed on your own data.", no_args_is_help=True)


@app.command()
def sampler(
    store: Annotated[str, Argument(help="A path or URL.")],
    fanouts: Annotated[
        list[str] | None,
        Option(help="Such as 15,10,5; by edge type, hypernym=5+hyponym=3,10. [default: 10,10]"),
    ] = None,
    batch_size: Annotated[list[int] | None, Option(min=1, help="[default: 32 and 1024]")] = None,
    threads: Annotated[
        list[int] | None,
        Option(min=1, max=1024, help="In this process. [default: 1 and all cores, if no actors]"),
    ] = None,
    actors: Annotated[list[int] | None, Option(min=1, max=4096, help="In a pool on Ray.")] = None,
    placement: Placement = "auto",
    address: Annotated[str | None, Option(help="A Ray cluster for the actors.")] = None,
    replace: Annotated[bool, Option("--replace", help="Draw with replacement.")] = False,
    weighted: Annotated[bool, Option("--weighted", help="Draw by edge weight.")] = False,
    edge_type: Annotated[list[str] | None, Option(help="Keep to these edge types.")] = None,
    features: Annotated[list[str] | None, Option(help="Fetch these with each sample.")] = None,
    seconds: Annotated[float, Option(min=0, max=3600, help="For each row.")] = 2.5,
    as_json: AsJson = False,
    plot: Annotated[
        Path | None, Option(help="Draw a chart: .png, .svg or .pdf.", callback=lasting)
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Time the sampler. Repeat an option to compare its values."""
    from pzsl.bench import sampler

    if plot:
        from pzsl.bench import chart

        chart.check_destination(plot)
        check_unused(plot, overwrite)
    options: Any = {"replace": replace, "weighted": weighted, "edge_types": edge_type}
    report = sampler.run(
        store,
        sampler.Cases(fanouts or ["10,10"], batch_size, threads or [], actors or []),
        options | {"features": features or []},
        placement,
        address,
        seconds,
    )
    print(json.dumps(report) if as_json else sampler.table(report))
    if plot:
        chart.draw_sampler(report, plot)
