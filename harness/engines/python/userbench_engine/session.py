"""Answers the requests of docs/protocol.md for one case."""

import contextlib
import functools
import json
import os
import time
from pathlib import Path

import torch

from userbench_engine import NO_REPLY, Message
from userbench_engine.arguments import INTEGER_LIMIT, draws_any_integers
from userbench_engine.compiling import use_environments_compiler
from userbench_engine.cpus import leave_cpus_to_helpers, unbound_thread
from userbench_engine.device import Gpu
from userbench_engine.edits import Edits
from userbench_engine.errors import Unsupported, UsageError, explain, is_out_of_memory
from userbench_engine.feeds import batches_ahead, epoch_steps
from userbench_engine.first_steps import take_other_seed, watching_step
from userbench_engine.forking import (
    VariableWatch,
    first_imports,
    fork_worker,
    import_all,
    installed_modules,
)
from userbench_engine.garbage import resume_full_collections
from userbench_engine.generation import Generation
from userbench_engine.job import Job
from userbench_engine.layer_errors import rank_layers
from userbench_engine.loading import Loaded, files_named_in, load_recipe
from userbench_engine.loop_fixes import LoopFixes
from userbench_engine.onnx_sessions import OnnxModel
from userbench_engine.precisions import DTYPES
from userbench_engine.preparing import (
    draft_conversion,
    draft_export,
    reduce_to_first_batch,
    require_exportable,
)
from userbench_engine.process import (
    describe_environment,
    leave_nothing_of_children,
    limit_memory,
    peak_resident_bytes,
)
from userbench_engine.read_files import ReadFiles, installed_packages
from userbench_engine.requests import Requests
from userbench_engine.sampling import sample_outputs, sample_weights, trained_weights
from userbench_engine.stepping import Stepper
from userbench_engine.traffic import play_traffic
from userbench_engine.user_files import ENGINE
from userbench_engine.variants import gradient_mode

PROTOCOL = 1
OUTPUT_SAMPLE_SIZE = 4096


class Session:
    job: Job
    stepper: Stepper

    def __init__(self) -> None:
        use_environments_compiler()
        limit_memory()
        leave_nothing_of_children()
        self.definition: Message = {}
        self.settings: Message = {}
        self.requests: Requests | None = None
        # What the user should know of how the model is run. Each reply takes those that are new.
        self.notes: list[str] = []
        self.variables = VariableWatch()
        # A built-in model has no files of the user's.
        self.read_files: ReadFiles | None = None

    def answer(self, request: Message) -> Message:
        handlers = {
            "describe": self.describe,
            "load": self.load,
            "step": self.step,
            "answer": self.answer_traffic,
            "profile": lambda _: self.stepper.profile(),
            "outputs": self.outputs,
            "weights": self.weights,
            "draft": self.draft,
            "export": self.export,
            "layer_errors": self.layer_errors,
            "imports": self.imports,
            "first_imports": lambda request: {"modules": first_imports(request)},
            "import": self.import_modules,
            "fork": self.fork,
        }
        if request["op"] not in handlers:
            raise Unsupported(f"the Python engine does not know the request '{request['op']}'")
        return handlers[request["op"]](request)

    def explain(self, error: BaseException) -> str:
        """Adds to the error what in the case may have caused it."""
        text, specs = explain(error), self.definition.get("inputs", [])
        if isinstance(error, UsageError) or is_out_of_memory(error) or not hasattr(self, "stepper"):
            return text
        if draws_any_integers(specs) and ("out of range" in text or "out of bounds" in text):
            return (
                f"{text}; userbench drew integers from 0 to {INTEGER_LIMIT - 1}, so give their "
                "range, as in --input 2x7:int64:0..50"
            )
        if self.stepper.steps_run == 0 and self.was_resized:
            return f"{text}; if -b resized a wrong axis, give the callable a 'batch_size' argument"
        return text

    def take_notes(self) -> list[str]:
        notes = list(dict.fromkeys(self.notes))
        self.notes.clear()
        # A built-in model is run just as the manual says.
        return [] if "architecture" in self.definition else notes

    def describe(self, _: Message) -> Message:
        abilities = json.loads((ENGINE / "abilities.json").read_text())
        return {
            "protocol": PROTOCOL,
            "pid": os.getpid(),
            "environ": describe_environment(),
            "abilities": abilities,
        }

    def open_model(self, request: Message) -> Loaded:
        self.definition, settings = request["definition"], request["settings"]
        if request["suite"] not in ("cpu", "cpu_reference", "generate"):
            raise Unsupported("the Python engine runs only models")
        self.settings = settings | {
            "instrumented": request.get("instrumented", False),
            "is_reference": request["suite"] == "cpu_reference",
        }
        torch.set_num_threads(settings["threads"])
        if "source" in self.definition:
            self.read_files = ReadFiles(files_named_in(self.definition))
        with unbound_thread():
            gpu = Gpu.named(settings["device"]) if "device" in settings else None
        with unbound_thread(), self.variables.watching():
            self.loaded = load_recipe(self.definition, self.settings, self.notes)
        self.loaded.gpu = gpu or Gpu.in_use()
        self.was_resized = bool(self.notes)
        return self.loaded

    def load(self, request: Message) -> Message:
        settings, start = request["settings"], time.perf_counter_ns()
        if request.get("is_untimed"):
            leave_cpus_to_helpers()
        fixes = LoopFixes(settings, Edits())
        exports = use_environments_compiler() if settings.get("backend") == "compile" else ""
        loaded = self.open_model(request)
        if torch.get_num_threads() != settings["threads"]:
            self.notes.append(
                f"The model's code asked for {torch.get_num_threads()} threads, and --threads won."
            )
            torch.set_num_threads(settings["threads"])
        if self.may_have_helpers():
            leave_cpus_to_helpers()
        if request["suite"] == "generate":
            self.job = Generation(loaded, settings, self.notes)
        else:
            self.job = Job(loaded, self.definition.get("train", {}), self.settings, self.notes)
        fixes.require_applied()
        if "other_seed" in settings:
            take_other_seed(settings["other_seed"])
        resume_full_collections()
        self.stepper = Stepper(self.job, settings.get("backend"))
        found = self.job.found_settings()
        facts = loaded.file.facts if loaded.file else {}
        wanted = settings.get("precision")
        if loaded.file and wanted in DTYPES and wanted != found["precision"]:
            raise Unsupported(f"the file is in {found['precision']}, and has no {wanted} form")
        if "batch_size" not in settings | found and not loaded.file:
            self.notes.append("Its batch size is unknown; for a throughput, return a 'batch_size'.")
        return {
            "load_ms": (time.perf_counter_ns() - start) / 1e6,
            "parameters": facts.get("parameters", self.job.parameters),
            "settings": found,
            "sources": facts.get("sources", self.sources()),
            "packages": installed_packages(),
            "notes": self.take_notes() + self.job.style.notes,
            "steps_vary": self.job.may_have_recurring_work() and "source" in self.definition,
            "edit": exports + fixes.edits.text(),
            "epoch_steps": epoch_steps(loaded.recipe.data),
            "shows_weights": settings["test"] == "train" and bool(self.trained_weights()),
        }

    def may_have_helpers(self) -> bool:
        """Many processes compile for a GPU."""
        compiles = self.loaded.gpu is not None and self.settings.get("backend") == "compile"
        return compiles or self.loaded.recipe.may_have_helpers()

    def sources(self) -> list[str]:
        package = self.loaded.package if hasattr(self, "loaded") else ""
        return self.read_files.report(package) if self.read_files else []

    def draft(self, request: Message) -> Message:
        definition, folder = request["definition"], Path(request["folder"])
        leave_cpus_to_helpers()  # exporters run side by side
        if "file" in definition:
            self.drafted = draft_conversion(Path(definition["file"]), request["settings"], folder)
            return self.drafted.describe()
        loaded = self.open_model(request)
        require_exportable(loaded.recipe)
        reduce_to_first_batch(loaded, self.notes)
        self.drafted = draft_export(loaded, self.settings, folder, self.notes)
        self.drafted.loaded |= {"sources": self.sources(), "packages": installed_packages()}
        self.drafted.notes += self.take_notes()
        return self.drafted.describe()

    def export(self, _: Message) -> Message:
        with unbound_thread():
            return self.drafted.finish()

    def layer_errors(self, request: Message) -> Message:
        reduce_to_first_batch(self.open_model(request), [])
        job = Job(self.loaded, {}, {"test": "eval", "precision": "fp32"}, [])
        if job.module is None:
            raise Unsupported("only a torch.nn.Module has layers")
        with torch.no_grad():
            return {"layers": rank_layers(job, request["settings"]["precision"])}

    def step(self, request: Message) -> Message:
        if gpu := self.job.gpu:
            gpu.begin_steps()
        reply: Message = {}
        is_watched = request.get("once") and self.job.test == "train"
        with (
            self.job.mode,
            watching_step(reply) if is_watched else contextlib.nullcontext(),
        ):
            take = self.stepper.record_steps if request.get("record") else self.stepper.time_steps
            reply |= take(request)
        # The first step may read more, and any may write a file that seemed to be an input.
        if (files := self.read_files) and (files.is_reading or files.is_outdated):
            reply["sources"] = self.sources()
            files.is_reading = False
        self.stepper.check_steps()
        if self.job.file is not None:
            self.job.file.remove_unpacked()
        if self.may_have_helpers():
            leave_cpus_to_helpers()  # OpenMP may bind this thread only as it first works
        if self.job.recipe.may_have_helpers():
            reply["batches_ahead"] = batches_ahead(self.job.recipe.data)
        if gpu and self.job.steps_vary():
            reply["batches_ahead"] = max(1, reply.get("batches_ahead", 0))
        series, notes = gpu.end_steps(request["count"]) if gpu else ([], [])
        return reply | {
            "series": self.job.take_series() + series,
            "batch_sizes": self.job.batch_sizes.take(),
            "compilation": self.stepper.compilations.report(),
            "notes": self.take_notes() + notes,
        }

    def answer_traffic(self, request: Message) -> Message:
        self.requests = self.requests or Requests(self.job, self.settings, request["definitions"])
        if request["instances"] > 1 and self.job.file and self.job.file.holds_lock:
            raise Unsupported(
                "Python runs an AOTInductor package on one thread at a time; drop --instances, or "
                "use the full build"
            )
        if isinstance(self.job.called, OnnxModel):
            self.job.called.allow_callers(request["instances"])
        mode = functools.partial(gradient_mode, self.settings, self.job.recipe)
        reply = play_traffic(request, self.requests.answer, mode)
        return reply | {"peak_rss_bytes": peak_resident_bytes()}

    def outputs(self, request: Message) -> Message:
        most = request.get("most", OUTPUT_SAMPLE_SIZE)
        return {"outputs": sample_outputs(self.job.output, most)}

    def trained_weights(self) -> dict[str, torch.Tensor]:
        return trained_weights(self.job.given, self.job.optimizers)

    def weights(self, request: Message) -> Message:
        return {"outputs": sample_weights(self.trained_weights(), request["most"])}

    def imports(self, _: Message) -> Message:
        return {"modules": [] if self.variables.has_seen_one else installed_modules()}

    def import_modules(self, request: Message) -> Message:
        import_all(request["modules"], request["compiler"])
        return {}

    def fork(self, request: Message) -> Message:
        """The new worker has nothing to reply, as nothing was asked of it yet."""
        pid = fork_worker(request)
        return {"pid": pid} if pid else NO_REPLY
