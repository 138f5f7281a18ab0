"""The settings of a study that never change a number."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from hdreg_sim.data.source import Name
from hdreg_sim.errors import InputError
from hdreg_sim.settings import Count, Jobs, named
from hdreg_sim.study.presentation import Presentation

BACKENDS = {
    "auto": "Threads, or processes when the study has plug-ins or many scenarios.",
    "threading": "Threads in this process: no start-up cost.",
    "loky": "Worker processes.",
    "dask": "dask.distributed: a local cluster, or the one at `scheduler`.",
    "sequential": "No workers at all.",
}


class Options(Presentation):
    name: Annotated[Name, Field(max_length=100)]
    question: str | None = None
    n_jobs: Jobs | None = None
    backend: Annotated[str, BeforeValidator(lambda name: named("backend", name, BACKENDS))] = "auto"
    scheduler: str | None = None
    block_size: Count | None = None
    report: bool = True

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.scheduler and self.backend not in ("auto", "dask"):
            raise InputError("scheduler: needs backend=dask")
        return self

    def idle(self) -> dict[str, str]:
        if self.scheduler:
            return {"n_jobs": "beside a scheduler, whose workers are all used"}
        if self.backend == "sequential" and self.n_jobs != 1:
            return {"n_jobs": "under backend=sequential"}
        return {}
