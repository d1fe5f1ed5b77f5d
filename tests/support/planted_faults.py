"""Models with one planted fault each. With MENDED=1 in the environment, they are without it."""

import os
import time
from collections import OrderedDict

import torch
from torch import nn
from torch.nn import functional

IS_MENDED = os.getenv("MENDED") == "1"


class Calls(nn.Module):
    """A layer that calls one function, or its mended form."""

    def __init__(self, faulty, mended):
        super().__init__()
        self.function = mended if IS_MENDED else faulty

    def forward(self, x):
        return self.function(x)


class Net(nn.Module):
    def __init__(self, head, width=512):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.head = head

    def forward(self, x):
        return self.head(self.body(x))


def well_written():
    return Net(nn.Linear(512, 512)), torch.randn(256, 512)


def scalar_reads():
    def row_by_row(x):
        return torch.tensor([row[0].item() + row[1].item() for row in x])

    return Net(Calls(row_by_row, lambda x: x[:, 0] + x[:, 1])), torch.randn(256, 512)


def tiny_operators():
    def row_by_row(x):
        return torch.stack([row.relu() * row + row for row in x])

    return Net(Calls(row_by_row, lambda x: x.relu() * x + x), 256), torch.randn(512, 256)


def float64():
    matrix = torch.randn(512, 512)
    wide = matrix.double()
    head = Calls(lambda x: (x.double() @ wide).float(), lambda x: x @ matrix)
    return Net(head), torch.randn(256, 512)


def conversions():
    def there_and_back(x):
        for _ in range(6):
            x = x.t().contiguous()
        return x

    return Net(Calls(there_and_back, lambda x: x)), torch.randn(256, 512)


def unfused_attention():
    def by_hand(q):
        return torch.softmax(q @ q.transpose(-1, -2) / 4, -1) @ q

    head = Calls(by_hand, lambda q: functional.scaled_dot_product_attention(q, q, q))
    return Net(head, 16), torch.randn(2, 8, 512, 16)


def unfolded_batch_norm():
    conv, norm = nn.Conv2d(8, 32, 1).eval(), nn.BatchNorm2d(32).eval()
    body = nn.utils.fuse_conv_bn_eval(conv, norm) if IS_MENDED else conv
    model = nn.Sequential(OrderedDict(body=body, head=nn.Identity() if IS_MENDED else norm))
    return model, torch.randn(16, 8, 64, 64)


def slow_kernel():
    """oneDNN has a fast kernel for a wide depthwise convolution only in channels-last."""
    layout = torch.channels_last if IS_MENDED else torch.contiguous_format
    head = nn.Conv2d(64, 64, 15, padding=7, groups=64)
    model = nn.Sequential(OrderedDict(body=nn.ReLU(), head=head)).to(memory_format=layout)
    return model, torch.randn(2, 64, 28, 28).contiguous(memory_format=layout)


def threads():
    """Its fault is in the flags."""
    return nn.Sequential(*(nn.GELU() for _ in range(40))), torch.randn(256, 512)


def gradients_in_eval():
    model = nn.Sequential(*(layer for _ in range(24) for layer in (nn.Linear(64, 64), nn.GELU())))
    x = torch.randn(1024, 64)

    def step():
        with torch.set_grad_enabled(not IS_MENDED):
            return model(x).detach()

    return {"model": model, "step": step}


def optimizer_loop():
    model = nn.Sequential(*(nn.Linear(256, 256) for _ in range(16)))
    optimizer = torch.optim.Adam(model.parameters(), fused=IS_MENDED)
    return {"model": model, "inputs": torch.randn(32, 256), "optimizer": optimizer}


def data_loading():
    model, batch = well_written()

    class Batches:
        def __iter__(self):
            while True:
                if not IS_MENDED:
                    time.sleep(0.005)
                yield batch

    return {"model": model, "data": Batches()}


def page_faults():
    """glibc maps a block of over 32 MiB anew each time."""
    kept = torch.empty(5, 1024, 2048)
    head = Calls(lambda x: (x + 1).sum(), lambda x: torch.add(x, 1, out=kept).sum())
    return head, torch.randn(5, 1024, 2048)


def memory_growth():
    kept = []

    def keep(x):
        kept.append(x.repeat(4, 1))
        return x

    return Net(Calls(keep, lambda x: x)), torch.randn(256, 512)


def graph_breaks():
    class Deep(nn.Module):
        def forward(self, x):
            x = x.cos() + 1
            if not IS_MENDED:
                torch._dynamo.graph_break()
            x = x.sin() * 2
            if not IS_MENDED:
                torch._dynamo.graph_break()
            return x.cos() - 1

    return Deep(), torch.randn(16, 256)


def recompiles():
    class Counting(nn.Module):
        def __init__(self):
            super().__init__()
            self.calls = 0

        def forward(self, x):
            if not IS_MENDED:
                self.calls = min(self.calls + 1, 4)
            return x + self.calls

    return Counting(), torch.randn(256, 512)


# Unless page faults are the fault, the pool keeps them from hiding it.
POOL = "--allocator pool"
# Each kind has the flags with which to run it, and the module that a finding should name.
KINDS = {
    "scalar_reads": (POOL, "head"),
    "tiny_operators": (POOL, "head"),
    "float64": (f"{POOL} --profile-shapes", "head"),
    "conversions": (POOL, "head"),
    "unfused_attention": (POOL, "head"),
    "unfolded_batch_norm": (POOL, "head"),
    "slow_kernel": (f"{POOL} --profile-flops", "head"),
    "data_loading": (POOL, None),
    "gradients_in_eval": (POOL, None),
    "optimizer_loop": (f"{POOL} -t train", None),
    "threads": (POOL, None),
    "page_faults": ("", None),
    "memory_growth": ("", None),
    "graph_breaks": ("--backend compile", None),
    "recompiles": ("--backend compile", None),
}


def side_flags(kind, is_mended):
    """The flags that tell the model with the fault from the one without."""
    if is_mended:
        return "--env MENDED=1"
    return f"--threads {8 * len(os.sched_getaffinity(0))}" if kind == "threads" else ""
