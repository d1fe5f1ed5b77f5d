"""Answers the requests of docs/protocol.md for one case."""

import contextlib
import functools
import json
import os
import time
from collections.abc import Callable
from pathlib import Path

import torch

from userbench_engine import NO_REPLY, Message
from userbench_engine.arguments import INTEGER_LIMIT, draws_any_integers
from userbench_engine.compiling import Compilations, compilations_so_far, use_environments_compiler
from userbench_engine.device import Gpu, StepClock
from userbench_engine.edits import Edits
from userbench_engine.errors import Unsupported, UsageError, explain, is_out_of_memory
from userbench_engine.feeds import RanOut, batches_ahead, epoch_steps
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
from userbench_engine.labels import label
from userbench_engine.layer_errors import rank_layers
from userbench_engine.loading import Loaded, files_named_in, load_recipe
from userbench_engine.loop_fixes import LoopFixes
from userbench_engine.onnx_sessions import OnnxModel, OnnxRecorder
from userbench_engine.precisions import DTYPES
from userbench_engine.preparing import (
    draft_conversion,
    draft_export,
    reduce_to_first_batch,
    require_exportable,
)
from userbench_engine.process import (
    describe_environment,
    leave_cpus_to_helpers,
    leave_nothing_of_children,
    limit_memory,
    peak_resident_bytes,
    unbound_thread,
    usage_since,
    usage_so_far,
)
from userbench_engine.read_files import ReadFiles, installed_packages
from userbench_engine.recording import LONGEST_CATCHING_UP_S, Recorder
from userbench_engine.requests import Requests
from userbench_engine.sampling import sample_outputs, sample_weights, trained_weights
from userbench_engine.traffic import play_traffic
from userbench_engine.user_files import ENGINE
from userbench_engine.variants import gradient_mode

PROTOCOL = 1
OUTPUT_SAMPLE_SIZE = 4096
# Dynamo gives up on a function long before this, so more would be a model that resets it.
MOST_TRIES_OF_A_STEP = 100


class Session:
    job: Job

    def __init__(self) -> None:
        use_environments_compiler()
        limit_memory()
        leave_nothing_of_children()
        self.definition: Message = {}
        self.settings: Message = {}
        self.requests: Requests | None = None
        # What the user should know of how the model is run. Each reply takes those that are new.
        self.notes: list[str] = []
        self.steps_run = 0
        self.recorder: Recorder | OnnxRecorder | None = None
        # userbench reads a recorder's files after its last reply, so it must live on.
        self.concluded: Recorder | OnnxRecorder | None = None
        self.has_recorded = False
        self.variables = VariableWatch()
        # A built-in model has no files of the user's.
        self.read_files: ReadFiles | None = None
        self.compilations = Compilations()

    def answer(self, request: Message) -> Message:
        handlers = {
            "describe": self.describe,
            "load": self.load,
            "step": self.step,
            "answer": self.answer_traffic,
            "profile": self.profile,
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
        if isinstance(error, UsageError) or is_out_of_memory(error) or not hasattr(self, "job"):
            return text
        if draws_any_integers(specs) and ("out of range" in text or "out of bounds" in text):
            return (
                f"{text}; userbench drew integers from 0 to {INTEGER_LIMIT - 1}, so give their "
                "range, as in --input 2x7:int64:0..50"
            )
        if self.steps_run == 0 and self.was_resized:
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
        self.compilations = Compilations()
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

    def time_step(self) -> float:
        step, gpu = self.job.step, self.job.gpu
        if gpu is not None:
            gpu.wait()
        start = time.perf_counter_ns()
        step()
        if gpu is not None:
            gpu.wait()
        return (time.perf_counter_ns() - start) / 1e6

    def run_step(self, attempt: Callable[[], float], once: bool = False) -> float:
        """Runs a step again if it found no batch, or spent its time on compiling."""
        for _ in range(MOST_TRIES_OF_A_STEP):
            self.job.prepare()
            try:
                step_ms = attempt()
            except RanOut:
                continue
            if not self.compilations.took_part_in(step_ms, self.steps_run == 0) or once:
                self.steps_run += 1
                if self.job.recipe.data is not None:
                    self.job.batch_sizes.count(self.job.batch)
                return step_ms
        raise UsageError("the model is compiled anew in every step, so none can be timed")

    def step(self, request: Message) -> Message:
        if gpu := self.job.gpu:
            gpu.begin_steps()
        reply: Message = {}
        is_watched = request.get("once") and self.job.test == "train"
        with (
            self.job.mode,
            watching_step(reply) if is_watched else contextlib.nullcontext(),
        ):
            reply |= (self.record_steps if request.get("record") else self.time_steps)(request)
        # The first step may read more, and any may write a file that seemed to be an input.
        if (files := self.read_files) and (files.is_reading or files.is_outdated):
            reply["sources"] = self.sources()
            files.is_reading = False
        self.check_steps()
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
            "compilation": self.compilations.report(),
            "notes": self.take_notes() + notes,
        }

    def check_steps(self) -> None:
        """Fails a case whose steps were not what it is saved as."""
        if self.job.gpu is None and Gpu.in_use():
            raise UsageError("its step uses a GPU that loading it did not; add --device cuda")
        if self.job.gpu is not None and self.job.gpu.peak_bytes() == 0:
            raise UsageError("it has nothing on the GPU; return its 'model', or move that yourself")
        if self.job.eval_mode is not None:
            self.job.eval_mode.check()
        if self.job.is_compiled and compilations_so_far() == 0:
            raise UsageError(
                "torch.compile compiled nothing, so its steps are eager ones; see the case's log, "
                "and unset TORCHDYNAMO_DISABLE if that is set"
            )

    def time_bare_steps(self, count: int) -> list[float]:
        """Our own work between steps costs the next one a few microseconds, so this does none."""
        step = self.job.bare_step()
        if step is None or compilations_so_far() > 0 or self.job.gpu is not None:
            return []
        self.job.output = None
        clock, steps_ns = time.perf_counter_ns, []
        for _ in range(count):
            start = clock()
            step()
            steps_ns.append(clock() - start)
        self.steps_run += count
        return [ns / 1e6 for ns in steps_ns]

    def time_overlapping_steps(self, count: int) -> list[float]:
        """The host may prepare a step while the GPU is still at work on the one before."""
        clock, counted, has_run_out = StepClock(self.job.gpu), [], False

        def attempt() -> float:
            nonlocal has_run_out
            if has_run_out or getattr(self.job.feed, "copies", False):
                clock.end_step()  # what prepare() did then is no part of a step
            has_run_out = True
            self.job.step()
            has_run_out = False
            clock.end_step()
            return (clock.ends_ns[-1] - clock.ends_ns[-2]) / 1e6

        for _ in range(count):
            self.run_step(attempt)
            counted.append(len(clock.ends_ns) - 2)
        attempts_ms = clock.finish()
        return [attempts_ms[index] for index in counted]

    def time_steps(self, request: Message) -> Message:
        before = usage_so_far()
        if self.job.gpu is not None and self.job.steps_vary() and request["count"] > 1:
            steps_ms = self.time_overlapping_steps(request["count"])
        else:
            # The last step goes the long way, which keeps its output.
            steps_ms = self.time_bare_steps(request["count"] - 1)
        once, left = request.get("once", False), request["count"] - len(steps_ms)
        steps_ms += [self.run_step(self.time_step, once) for _ in range(left)]
        usage = usage_since(before)
        # The profiler's memory cannot be told from the model's afterwards.
        peak = None if self.has_recorded else peak_resident_bytes()
        return {"steps_ms": steps_ms, "peak_rss_bytes": peak, "usage": usage}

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

    def use_up_prefetched_batches(self) -> None:
        """A loader's workers get ahead between recordings, which would hide any wait for them."""
        deadline = time.monotonic() + LONGEST_CATCHING_UP_S
        recipe = self.job.recipe
        for _ in range(2 * batches_ahead(recipe.data) if recipe.streams_data() else 0):
            if time.monotonic() < deadline:
                self.job.prepare()
                self.job.step()

    def lead_in(self) -> None:
        """After the pause between two recordings, a short step can be a third slower."""
        if self.job.test == "eval" and self.job.recipe.data is None:  # so the step changes nothing
            self.job.prepare()
            self.job.step()

    def make_recorder(self, options: Message) -> Recorder | OnnxRecorder:
        if isinstance(self.job.called, OnnxModel):
            return OnnxRecorder(self.job.called, self.job.first_arguments().keywords)
        return Recorder(self.job, options)

    def record_step(self, recorder: Recorder | OnnxRecorder) -> float:
        if isinstance(recorder, OnnxRecorder):
            return recorder.record(self.steps_run)
        self.job.output = self.job.loss = None
        with recorder.recording(self.steps_run):
            for name, work in self.job.phases:
                with label(name) if name else contextlib.nullcontext():
                    work()
        return recorder.step_ms

    def record_steps(self, request: Message) -> Message:
        self.has_recorded = True
        recorder = self.recorder = self.recorder or self.make_recorder(request)
        if isinstance(recorder, Recorder):
            recorder.release_files()
        reply: Message = {"steps_ms": [], "recordings": []}
        for _ in range(request["count"]):
            self.use_up_prefetched_batches()
            if request.get("lead_in"):
                self.lead_in()
            reply["steps_ms"].append(self.run_step(lambda: self.record_step(recorder)))
            reply["recordings"] += recorder.hand_over()
        return reply

    def profile(self, _: Message) -> Message:
        self.concluded, self.recorder = self.recorder, None
        if self.concluded is None:
            raise UsageError("'profile' came before any recorded step")
        profile = self.concluded.conclude()
        if self.settings.get("backend") == "cudagraph":
            profile["module_note"] = "A CUDA graph hides its modules; an eager run shows them."
        return profile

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
