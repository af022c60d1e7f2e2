"""From a checkpoint to a trained model: the labels are embedded once, over all neighbours."""

import shutil

import numpy as np
import torch

import graphstore
from cluster.checkpoint import restore
from cluster.rank import best_device
from cluster.tensor_files import load_tree
from graphstore import Graph, InputError
from pzsl.data.dataset import REGIONS
from pzsl.data.word_forms import label_name
from pzsl.evaluation.metrics import affordable_offset, best_offset
from pzsl.evaluation.rankings import Rankings
from pzsl.links import link_folder
from pzsl.model.labels import Surroundings
from pzsl.model.language import LanguagePrior
from pzsl.model.prior import UnseenBias
from pzsl.model.trained import PredicateRows, TrainedModel
from pzsl.regions.store import BACKBONE, backbone_settings
from pzsl.training.first_embeddings import labels_of
from pzsl.training.inputs import Inputs
from pzsl.training.run import CHECKPOINT, MODEL, Run
from workers.sampler import Sampler

_REFERENCE_PAIRS = 512


def export(run: Run, graph: Graph | Sampler) -> None:
    """Leave in the run's folder all that prediction needs."""
    model = _from_checkpoint(Inputs(run), graph)
    if run.has_pixels:
        shutil.rmtree(run.folder / BACKBONE, ignore_errors=True)
        link_folder(run.data / REGIONS / BACKBONE, run.folder / BACKBONE)
    model.save(run.folder / MODEL)


def latest_model(inputs: Inputs) -> TrainedModel:
    """Of an unfinished run too."""
    if (file := inputs.run.folder / MODEL).exists():
        return TrainedModel.load(file, inputs.run.language_model)
    return _from_checkpoint(inputs, graphstore.open(inputs.run.graph))


def _from_checkpoint(inputs: Inputs, graph: Graph | Sampler) -> TrainedModel:
    run, dataset = inputs.run, inputs.dataset
    if not (run.folder / CHECKPOINT).exists():
        raise InputError(f"{run.folder}: has no checkpoint yet; run `pzsl train` again")
    network, saved = (
        inputs.new_network().to(best_device()).eval(),
        load_tree(run.folder / CHECKPOINT),
    )
    restore(run.folder / CHECKPOINT, saved, model=network)
    around = Surroundings(graph, inputs.vectors, run.config.fanouts)
    biases, unseen_bias = _biases(inputs)
    model = TrainedModel(
        network=network,
        steps=saved["step"],
        predicates=inputs.predicate_names,
        num_seen=dataset.num_seen,
        entities=dataset.entities,
        rows=PredicateRows.of(network, inputs.predicates, around, biases),
        unseen_bias=unseen_bias,
        language=_language_prior(inputs),
        entity_embeddings=network.entity_gcn.embed_fully(
            inputs.entities, network.standardize, around
        ),
        uses_geometry=inputs.uses_geometry,
        backbone=backbone_settings(dataset) if run.has_pixels else None,
        names=[] if run.has_pixels else dataset.names,
        name_vectors=torch.from_numpy(inputs.name_vectors),
        by_phrase=bool(inputs.predicates.is_phrase[: len(dataset.predicates)].all()),
        vocabulary=inputs.sentences.vocabulary if inputs.sentences else None,
    )
    for pilot in map(Inputs, run.stages[:-1]):
        _calibrate(Rankings(model, inputs), Rankings(_from_checkpoint(pilot, graph), pilot))
    return model


def _calibrate(own: Rankings, pilot: Rankings) -> None:
    """The pilot's unseen predicates are others, so its offset may cost this model far more."""
    model, dataset = own.model, own.dataset
    offset = min(
        best_offset(pilot.seen, pilot.unseen, dataset.num_seen),
        affordable_offset(own.validation, dataset.num_seen),
    )
    model.unseen_bias = model.unseen_bias._replace(offset=offset)
    model.rows.biases[dataset.num_seen : len(dataset.predicates)] += offset


def _biases(inputs: Inputs) -> tuple[np.ndarray, UnseenBias]:
    config, seen = inputs.run.config, inputs.dataset.num_seen
    centred = inputs.log_counts - inputs.log_counts[:seen].mean()
    line = UnseenBias.fitted(inputs.usage[:seen], config.prior * centred[:seen])
    # A hierarchy's probabilities hold only as it was trained. Other losses learn the frequencies.
    weight = (
        1 - config.balance if config.has_hierarchy else config.prior * (config.loss == "adjusted")
    )
    biases = weight * centred
    unseen = slice(seen, len(inputs.dataset.predicates))
    biases[unseen] = line(inputs.usage[unseen])
    return biases, line


def _language_prior(inputs: Inputs) -> LanguagePrior | None:
    run, dataset = inputs.run, inputs.dataset
    config, labels, count = run.config, labels_of(run, dataset), len(inputs.predicate_names)
    rows = dataset.rows("train")
    if run.has_pixels:
        rows = rows[(dataset.entity[rows] >= 0).all(axis=1)]
    if not (config.language_prior and inputs.is_english and len(rows)):
        return None
    prior = LanguagePrior(
        find_encoder=run.language_model, weight=config.language_prior, num_seen=dataset.num_seen
    )
    rows = rows[:: 1 + len(rows) // _REFERENCE_PAIRS]
    if run.has_pixels:
        prior.tabulate(list(map(label_name, labels[count:])))
        prior.reference = prior.by_class[*torch.from_numpy(dataset.entity[rows]).T]
    else:
        prior.reference = prior.blanks(inputs.names(rows))
    prior.add(labels[:count])
    return prior
