"""`pzsl data ...`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from pzsl.choices import Pool, Vocabulary
from pzsl.cli.options import (
    Address,
    BoxFormat,
    Gpus,
    GraphStore,
    Overwrite,
    Threads,
    Wait,
    Workers,
    folder_option,
    lasting,
)

app = Typer(help="Prepare annotations and region features.", no_args_is_help=True)


@app.command()
def prepare(
    source: Annotated[
        Path,
        Argument(help="Visual Genome, VRD, HICO-DET, a table, JSON Lines, or prepared data."),
    ],
    graph: GraphStore,
    out: Annotated[Path, folder_option("DATA", "The folder to make.", writes=True)],
    seed: Annotated[int, Option(help="Decides the split.")] = 0,
    pool: Annotated[Pool, Option(help="Where unseen predicates are drawn from.")] = "test",
    unseen: Annotated[
        list[str] | None, Option(help="Hold out this predicate, and draw none. Repeatable.")
    ] = None,
    drop_leaks: Annotated[
        bool, Option("--drop-leaks", help="Train on no phrase with an unseen predicate's word.")
    ] = False,
    images: Annotated[Path | None, Option(help="Keep only the images in this folder.")] = None,
    box_format: BoxFormat = None,
    aliases: Annotated[
        Path | None, Option(help="A folder with Visual Genome's alias files, to apply them.")
    ] = None,
    merge_boxes: Annotated[
        bool | None,
        Option(help="Merge boxes of one thing. [default: for Visual Genome and HICO-DET]"),
    ] = None,
    vocabulary: Annotated[
        Vocabulary | None,
        Option(help="What a predicate class is. [default: phrases for VRD and HICO-DET]"),
    ] = None,
    mapping: Annotated[
        Path | None, Option(help="A table of phrase, node and definition, to overrule the rule.")
    ] = None,
    min_count: Annotated[
        int | None,
        Option(min=1, help="Drop rarer predicates. [default: 10 for Visual Genome's phrases]"),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn annotations into a zero-shot split."""
    import graphstore
    from pzsl.data.prepare import prepare
    from pzsl.data.reading import Reading

    reading = Reading(
        images=images,
        box_format=box_format,
        aliases=aliases,
        merge_boxes=merge_boxes,
        vocabulary=vocabulary,
        mapping=mapping,
        min_count=min_count,
    )
    split = {"seed": seed, "pool": pool, "unseen": unseen or (), "drop_leaks": drop_leaks}
    dataset = prepare(source, graphstore.open(graph), out, reading, overwrite=overwrite, **split)
    print(dataset.summary())


@app.command()
def extract(
    data: Annotated[Path, Argument(callback=lasting)],
    images: Annotated[Path, Option(help="The folder of images.")],
    backbone: Annotated[str, Option(help="faster-rcnn, or a hub model's name.")] = "faster-rcnn",
    weights: Annotated[
        Path | None, Option(help="Faster R-CNN's state dict. [default: COCO, downloaded]")
    ] = None,
    short_side: Annotated[int, Option(min=32, max=4096, help="Pixels after resizing.")] = 800,
    features: Annotated[
        Literal["vectors", "maps"], Option(help="A vector for each region, or its 7x7 map.")
    ] = "vectors",
    overwrite: Overwrite = False,
    address: Address = None,
    workers: Workers = None,
    threads: Threads = None,
    gpus: Gpus = None,
    wait: Wait = 0,
) -> None:
    """Add the features of every subject, object and union box. Resumes if interrupted."""
    from pzsl.compute import Compute
    from pzsl.data.dataset import Dataset
    from pzsl.regions.backbone import Backbone

    dataset = Dataset(data)
    network = Backbone(
        name=backbone, weights=weights, short_side=short_side, maps=features == "maps"
    )

    from pzsl.regions.extract import extract

    compute = Compute(address=address, workers=workers, threads=threads, gpus=gpus, wait=wait)
    with compute.running_models(
        read=[images, *network.local_files], modules=["timm", "torchvision", "transformers"]
    ) as spread:
        print(f"{data}: {extract(dataset, images, network, overwrite=overwrite, spread=spread)}")
