"""POST /api/predict, and the same search as a figure or as the search page's layers."""

from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from foveate.search.pictures import Upload
from foveate.search.predictor import ModelAddress
from foveate.search.request import MAX_SAMPLES, Request
from foveate.server import jobs
from foveate.server.worker import Worker


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid")

    image: UploadFile = Field(description="JPEG, PNG, WebP, AVIF, TIFF, BMP or GIF.")
    target: str | None = Field(None, description="What is searched for, in English. None is free viewing.")
    samples: int = Field(10, description=f"How many varied scanpaths to draw, up to {MAX_SAMPLES:,}.")
    seed: int = Field(0, description="The same seed gives the same answer.")
    condition: str = Field("auto", description="auto, present, absent or freeview.")
    start: str | None = Field(None, description="X,Y of the first fixation; by default the centre.")
    region: list[str] = Field([], description="X,Y,W,H. Repeat the field for several.")


class Fixation(BaseModel):
    x: float
    y: float
    duration_ms: float | None


class Region(BaseModel):
    x: float
    y: float
    width: float
    height: float
    p_fixated: float = Field(description="The share of searches that look at it.")
    p_within: list[float] = Field(description="The same within 1, 2, ... fixations after the start.")
    time_ms: float | None = Field(description="The mean time before the first look.")


class Prediction(BaseModel):
    """In pixels of the picture as it is displayed."""

    image: str = Field(description="The file's name.")
    target: str | None
    width: int
    height: int
    p_present: float | None = Field(description="The probability that the target is there.")
    typical: list[Fixation] = Field(description="The scanpath that is most like all the others.")
    samples: list[list[Fixation]] = Field(description="Varied ones, like different people's.")
    regions: list[Region] = Field(description="How likely, and how soon, each is looked at.")


class Scene(BaseModel):
    prediction: Prediction
    picture: str = Field(description="A data URL.")
    heat: str = Field(description="A data URL of the heat map, to stretch over the picture.")


SearchForm = Annotated[Search, Form(media_type="multipart/form-data")]


async def uploaded(file: UploadFile) -> Upload:
    return Upload(file.filename or "upload", await file.read())


def search_routes(worker: Worker, model: ModelAddress) -> APIRouter:
    router = APIRouter()

    async def respond(search: Search, answer: jobs.Answer) -> Response:
        request = Request.checked(
            search.samples, search.seed, search.condition, search.start or None, search.region
        )
        request.task(search.target)
        body = await worker.run(
            jobs.predict, model, await uploaded(search.image), search.target, request, answer
        )
        return Response(body, media_type="image/png" if answer == "png" else "application/json")

    @router.post("/api/predict", response_model=Prediction)
    async def predict(search: SearchForm) -> Response:
        """Where people look when they search the image for the target, as `foveate predict --json` has it."""
        return await respond(search, "json")

    @router.post("/api/plot", response_class=Response, responses={200: {"content": {"image/png": {}}}})
    async def plot(search: SearchForm) -> Response:
        """The PNG that `foveate predict --plot` draws."""
        return await respond(search, "png")

    @router.post("/api/scene", response_model=Scene)
    async def scene(search: SearchForm) -> Response:
        """The prediction with its picture and heat map, for a page to draw."""
        return await respond(search, "scene")

    return router
