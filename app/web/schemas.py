"""Bases for what the API and forms take in and give out."""

from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict

T = TypeVar("T")


class Input(BaseModel):
    model_config = ConfigDict(
        extra="forbid", str_strip_whitespace=True, str_max_length=10_000, allow_inf_nan=False
    )


class Output(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Listing(Output, Generic[T]):
    items: list[T]
    total: int
    page: int
    pages: int
