"""Ray Train's trainer, with its failures sorted into the work's own and the cluster's."""

import traceback
from typing import Any

import ray
import ray.train
import torch
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from cluster.embedded import embedded_folder
from cluster.process import environment, last_line
from graphstore import InputError

# Each of these would keep one more process busy on the ranks' cores.
_UNUSED = {"RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0", "RAY_TRAIN_METRICS_ENABLED": "0"}
_START_SECONDS = 60


class WorkersLostError(InputError):
    """The ranks were stopped by something other than an error in their work."""


class Trainer(DataParallelTrainer):
    """Ctrl-C stays a KeyboardInterrupt, which Ray Train would turn into an exit."""

    _controller: Any = None

    def _register_sigint_handler(self, controller: Any) -> None:
        self._controller = controller

    def _create_default_callbacks(self) -> list[Any]:
        callbacks = super()._create_default_callbacks()
        # Likewise. An embedded cluster ends with its driver, and needs no cleaning up after it.
        unused = ["DatasetsCallback", *["PlacementGroupCleanerCallback"] * bool(embedded_folder())]
        return [each for each in callbacks if type(each).__name__ not in unused]

    def run(self, wait: float) -> None:
        # Another job may take the room that was found a moment ago.
        patience = {"RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": str(max(_START_SECONDS, wait))}
        try:
            with environment(_UNUSED | patience):
                self.fit()
        except KeyboardInterrupt:
            if self._controller is not None:
                ray.wait([self._controller.abort.remote()], timeout=5)
            raise
        except ray.train.WorkerGroupError as error:
            raise _explained(error) from None
        except (ray.train.ControllerError, ray.exceptions.ActorDiedError) as error:
            cause = last_line(getattr(error, "controller_failure", error))
            raise WorkersLostError(f"the workers could not be run: {cause}") from None


def for_the_driver(error: Exception) -> Exception:
    # Gloo raises plain RuntimeErrors, which name its source files.
    from_gloo = isinstance(error, RuntimeError) and "gloo/transport" in str(error)
    if from_gloo or isinstance(error, torch.distributed.DistError):
        return WorkersLostError(f"the workers lost touch with each other: {last_line(error)}")
    if isinstance(error, InputError | OSError):
        return error
    # As text: an error that did not survive pickling would look like the rank's death.
    return RuntimeError("".join(traceback.format_exception(error)))


def _explained(error: ray.train.WorkerGroupError) -> BaseException:
    """When one rank fails, its peers' collectives do too, so theirs are the last to be blamed."""
    for rank, cause in error.worker_failures.items():
        if not isinstance(cause, InputError | OSError | RuntimeError):  # Not of its own raising.
            return WorkersLostError(f"worker {rank} died; was it out of memory, or its node lost?")
    return min(error.worker_failures.values(), key=lambda e: isinstance(e, WorkersLostError))
