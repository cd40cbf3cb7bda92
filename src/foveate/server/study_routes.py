"""What the study page calls. These routes are its own, and may change."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from foveate.errors import InputError
from foveate.frames import Size
from foveate.reading.layout import load_layout
from foveate.server.messages import Columns
from foveate.study.calibration import Dot
from foveate.study.results import Results, Source


class Enrolment(BaseModel):
    reader: str
    source: Source
    id: str | None = None


class Check(BaseModel):
    screen: tuple[int, int]
    dots: Annotated[list[Dot], Field(min_length=1, max_length=50)]


class FinishedTrial(BaseModel):
    reader_id: str
    layout: dict[str, Any]
    samples: Columns
    ratings: dict[str, bool]
    attempt: Annotated[int, Field(ge=1, le=10_000)] = 1


def study_routes(results: Results | None) -> APIRouter:
    router = APIRouter(prefix="/api/study", include_in_schema=False)

    def running() -> Results:
        if results is None:
            raise InputError("study: none is running; start the server with --study STUDY.toml")
        return results

    @router.get("")
    async def about() -> dict[str, Any] | None:
        return results.study.settings.model_dump(exclude={"blocks"}) | {"id": results.id} if results else None

    @router.post("/readers")
    def enrol(enrolment: Enrolment) -> dict[str, Any]:
        return running().enrol(enrolment.reader, enrolment.source, enrolment.id)

    @router.post("/readers/{reader}/checks")
    def check(reader: str, check: Check) -> dict[str, Any]:
        return running().check(reader, check.dots, Size.checked("screen", check.screen))

    @router.put("/readers/{reader}/trials/{number}")
    def save(reader: str, number: int, trial: FinishedTrial) -> dict[str, Any]:
        layout, samples = load_layout(trial.layout), trial.samples.arrays()
        saved = reader, trial.reader_id, number, layout, samples, trial.ratings, trial.attempt
        return {"problem": running().save(*saved)}

    return router
