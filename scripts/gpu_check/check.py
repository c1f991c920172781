"""What the steps of every stage are made from."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gpu_check.machine import Machine
from gpu_check.programs import Programs
from gpu_check.step import Step, Verdict

SECONDS_TO_OPEN = 30


@dataclass(frozen=True)
class Check:
    machine: Machine
    programs: Programs
    results: Path  # The benchmarks' file.
    max_size: int

    @property
    def command(self) -> Path:
        return self.programs["lanesort_main"]

    @cached_property
    def device_opens(self) -> Step:
        """Every step on the card needs it."""
        words = [str(self.command), "explain", "--dtype", "uint32", "--shape", "1", "--device", self.machine.device]
        return Step("first/device", words, SECONDS_TO_OPEN, needs=self.programs.built)

    def file_of(self, step: str, suffix: str) -> Path:
        """A temporary one."""
        return self.machine.work / (step.replace("/", "-") + suffix)

    def through_back_end(self, stage: str, kind: str, steps_for: Callable[[str], Sequence[Step]]) -> list[Step]:
        """A listing that finds the card's name in another back end. A rehearsal takes that back end's first device."""

        def find(output: str) -> Verdict:
            devices, _ = json.JSONDecoder().raw_decode(output, output.index("[\n"))  # Drivers may write around it.
            products: dict[str, str] = {device["name"]: device["description"] for device in devices}
            names = [name for name in products if name.startswith(kind)]
            if self.machine.kind == "cuda":
                card = next(product for name, product in products.items() if name.startswith(self.machine.device))
                names = [name for name in names if products[name].partition(" through ")[0] == card]
            if not names:
                return Verdict("skipped", f"no {kind} driver offers the card")
            return Verdict(detail=names[0], steps=steps_for(names[0]))

        words, variables = [str(self.command), "devices", "--json"], self.machine.driver_variables(kind)
        return [Step(f"{stage}/device", words, SECONDS_TO_OPEN, find, variables, [self.device_opens], is_listing=True)]
