"""Placement: on machines that hwloc makes up, and for real on this one."""

import os
from pathlib import Path

import pytest
from support import QUICK, children_of, load, process_state, wait_until

# CPUs n and n + 8 are the threads of one core, as Linux numbers them.
TWO_SOCKETS = "package:2 [numa] core:4 pu:2(indexes=2*8:1*2)"


def placements(userbench, flags, machine=TWO_SOCKETS, **options):
    """The CPUs and nodes of each instance, as a dry run lists them."""
    variables = os.environ | {"HWLOC_SYNTHETIC": machine}
    done = userbench(f"run cpu -m tiny.yaml --dryrun {flags}", env=variables, **options)
    return [line.removeprefix("#   on ") for line in done.stdout.splitlines()[1:]] or done.stderr


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--throughput-mode", ["CPUs 0-3, NUMA node 0", "CPUs 4-7, NUMA node 1"]),
        ("--latency_mode", ["CPUs 0-3, NUMA node 0", "CPUs 4-7, NUMA node 1"]),
        ("--ninstances 1", ["CPUs 0-7, NUMA node 0-1"]),
        ("--node-id 1 --ninstances 2", ["CPUs 4-5, NUMA node 1", "CPUs 6-7, NUMA node 1"]),
        ("--ncores-per-instance 3", ["CPUs 0-2, NUMA node 0", "CPUs 3-5, NUMA node 0-1"]),
        (
            "--ncores-per-instance 3 --skip-cross-node-cores",
            ["CPUs 0-2, NUMA node 0", "CPUs 4-6, NUMA node 1"],
        ),
        (
            "--node-id 0 --use-logical-core --ninstances 2",
            ["CPUs 0-1,8-9, NUMA node 0", "CPUs 2-3,10-11, NUMA node 0"],
        ),
        ("--ninstances 1 --skip-cross-node-cores", ["CPUs 0-3, NUMA node 0"]),
        ("--core-list 1,5 --ninstances 2", ["CPU 1, NUMA node 0", "CPU 5, NUMA node 1"]),
        ("--ninstances 4 --rank 3", ["CPUs 6-7, NUMA node 1"]),
        ("--ninstances 2 --disable-numactl", ["CPUs 0-3", "CPUs 4-7"]),
    ],
)
def test_placement_on_two_sockets_with_smt(userbench, arguments, expected):
    assert placements(userbench, f"--launcher --launcher-args '{arguments}'") == expected


def test_instances_keep_to_a_restricted_cpuset(userbench):
    def pu(cpu):
        return f'<object type="PU" os_index="{cpu}" {sets(1 << cpu)}/>'

    def sets(cpus):
        return (
            f'cpuset="{cpus:#x}" complete_cpuset="{cpus:#x}" nodeset="0x1" complete_nodeset="0x1"'
        )

    cores = "".join(
        f'<object type="Core" os_index="{n}" {sets(3 << 2 * n)}>{pu(2 * n)}{pu(2 * n + 1)}</object>'
        for n in range(4)
    )
    machine = userbench.write(
        "machine.xml",
        f'<topology version="2.0">\n<object type="Machine" os_index="0" {sets(0xFF)} '
        f'allowed_cpuset="0x38" allowed_nodeset="0x1">'
        f'<object type="NUMANode" os_index="0" {sets(0xFF)}/>{cores}</object></topology>',
    )
    variables = os.environ | {"HWLOC_XMLFILE": str(machine)}
    run = "run cpu -m tiny.yaml --dryrun"
    listing = userbench(f"{run} --launcher-args='--ninstances 2'", env=variables).stdout
    assert "CPU 3," in listing
    assert "CPU 4," in listing
    assert "choose from 3-5" in userbench(f"{run} --cores 2", status=2, env=variables).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--launcher-args='--ninstances 9'", "room for 8 instances"),
        ("--launcher-args='--node-id 2'", "choose from 0-1"),
        ("--launcher-args='--ninstance 2'", "--ninstances"),
        ("--launcher-args='--latency-mode --throughput-mode'", "exclude each other"),
        ("--launcher-args=--enable-tcmalloc --allocator pool", "contradicts"),
        ("--cores 16", "choose from 0-15"),
        ("--cores first", "such as 0-3,8"),
    ],
)
def test_what_cannot_be_placed_is_refused(userbench, flags, message):
    assert message in placements(userbench, flags, status=2)


def allowed_cpus(pid):
    """Of all its threads."""
    threads = Path(f"/proc/{pid}/task").iterdir()
    return set().union(*(os.sched_getaffinity(int(thread.name)) for thread in threads))


def workers_of(process):
    return [
        pid
        for pid in children_of(process.pid)
        if process_state(pid) and "libtorch" in Path(f"/proc/{pid}/maps").read_text()
    ]


def test_instances_really_run_on_their_own_cores(userbench, two_cores):
    flags = f"--cores {two_cores} --launcher-args='--ninstances 2' --niter 10000000"
    process = userbench.start(f"run cpu -m tiny.yaml {flags}")
    wait_until(lambda: len(workers_of(process)) == 2)
    placed = sorted(tuple(allowed_cpus(pid)) for pid in workers_of(process))
    assert placed == [(int(cpu),) for cpu in two_cores.split(",")]


@pytest.mark.slow
def test_latency_is_averaged_and_throughput_summed(userbench, two_cores):
    flags = f"--cores {two_cores} --launcher-args='--ninstances 2' {QUICK} --profile"
    summary = userbench.json(f"run cpu -m tiny.yaml {flags}")
    (case,) = summary["cases"]
    assert (case["settings"]["instances"], case["settings"]["threads"]) == (2, 1)
    assert case["profile"]["rows"]
    own = [load(p)["metrics"] for p in userbench.case_folder("tiny-eval").glob("metrics-*.json")]
    assert len(own) == 2
    totals = {key: own[0][key] + own[1][key] for key in ("latency", "throughput")}
    assert summary["metrics"]["tiny-eval_latency"] == pytest.approx(totals["latency"] / 2)
    assert summary["metrics"]["tiny-eval_throughput"] == pytest.approx(totals["throughput"])
    again = userbench.json(case["command"].removeprefix("userbench "))
    assert again["cases"][0]["instances"] == case["instances"]


@pytest.mark.parametrize("mode", ["", "--in-process"])
def test_cores_pins_a_plain_run(userbench, mode):
    cpu = max(os.sched_getaffinity(0))
    process = userbench.start(f"run cpu -m tiny.yaml --cores {cpu} --niter 10000000 {mode}")
    wait_until(userbench.summaries)
    (worker,) = [process.pid] if mode else wait_until(lambda: workers_of(process))
    assert allowed_cpus(worker) == {cpu}
    assert userbench.summary()["cases"][0]["settings"]["threads"] == 1


@pytest.mark.slow
def test_ab_gives_the_throughput_of_instances_and_leaves_unpinned_ones_unbound(
    userbench, two_cores
):
    instances = "--ninstances 2 --disable-numactl --disable-taskset"
    treatment = f"""--treatment="--launcher-args='{instances}'" """
    flags = f"-m tiny.yaml --cores {two_cores} --niter 3 {treatment}"
    row, _ = userbench.json(f"ab {flags} --worker {userbench.scripted_worker()}")["rows"]
    assert "2.00x the steps a second" in row["note"]
    result = userbench.json(f"ab {flags} --budget 0.1 --threshold 10000%")
    assert result["treatment"]["environ"]["OMP_PROC_BIND"] == "false"
