"""Plain definitions of the models that have no twin in a library. `w` maps names to weights."""

import torch
from torch.nn import functional as F


def norm(x, w, name, training=False):
    mean, variance = (w[f"{name}.running_{key}"].clone() for key in ("mean", "var"))
    return F.batch_norm(x, mean, variance, w[f"{name}.weight"], w[f"{name}.bias"], training)


def conv(x, w, name, stride=1, padding=1):
    return F.conv2d(x, w[f"{name}.weight"], w.get(f"{name}.bias"), stride, padding)


def dense(x, w, name):
    return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]


def mlp(w, x):
    return dense(dense(dense(x, w, "layers.0").relu(), w, "layers.2").relu(), w, "layers.4")


def phlippe_resnet(w, x):
    x = norm(conv(x, w, "input_net.0"), w, "input_net.1").relu()
    for index in range(9):
        name, stride = f"blocks.{index}", 2 if index in (3, 6) else 1
        y = norm(conv(x, w, f"{name}.net.0", stride), w, f"{name}.net.1").relu()
        y = norm(conv(y, w, f"{name}.net.3"), w, f"{name}.net.4")
        x = (y + (conv(x, w, f"{name}.downsample", 2, 0) if stride == 2 else x)).relu()
    return dense(x.mean((2, 3)), w, "output_net.2")


def pytorch_unet(w, x):
    def twice(x, name):
        for at in (0, 3):
            x = conv(x, w, f"{name}.double_conv.{at}")
            x = norm(x, w, f"{name}.double_conv.{at + 1}").relu()
        return x

    levels = [twice(x, "inc")]
    for level in range(1, 5):
        levels.append(twice(F.max_pool2d(levels[-1], 2), f"down{level}.maxpool_conv.1"))
    x = levels.pop()
    for level in range(1, 5):
        skip = levels.pop()
        x = F.interpolate(x, scale_factor=2, mode="bilinear", align_corners=True)
        x = F.pad(x, [0, skip.size(3) - x.size(3), 0, skip.size(2) - x.size(2)])
        x = twice(torch.cat([skip, x], 1), f"up{level}.conv")
    return conv(x, w, "outc.conv", padding=0)


def dcgan(w, x, noise=None, training=False):
    x = F.leaky_relu(conv(x, w, "discriminator.0", 2), 0.2)
    for at in (2, 5, 8):
        x = norm(conv(x, w, f"discriminator.{at}", 2), w, f"discriminator.{at + 1}", training)
        x = F.leaky_relu(x, 0.2)
    return conv(x, w, "discriminator.11", padding=0).sigmoid().flatten()


def dcgan_generator(w, x):
    for at in (0, 3, 6, 9):
        x = F.conv_transpose2d(
            x, w[f"generator.{at}.weight"], stride=2 if at else 1, padding=1 if at else 0
        )
        x = norm(x, w, f"generator.{at + 1}", training=True).relu()
    return F.conv_transpose2d(x, w["generator.12.weight"], stride=2, padding=1).tanh()


def dlrm(w, x, ids):
    x = dense(dense(x, w, "bot_l.0").relu(), w, "bot_l.2").relu()
    features = [x] + [w[f"emb_l.{table}.weight"][ids[table]].sum(1) for table in range(8)]
    products = [(a * b).sum(1, keepdim=True) for i, a in enumerate(features) for b in features[:i]]
    x = torch.cat([x, *products], 1)
    for at in (0, 2, 4):
        x = dense(x, w, f"top_l.{at}").relu()
    return dense(x, w, "top_l.6")


def nanogpt(w, tokens):
    """The logits that follow `tokens`."""

    def normed(x, name):
        return F.layer_norm(x, x.shape[-1:], w[f"{name}.weight"], w[f"{name}.bias"])

    length = tokens.size(1)
    x = w["transformer.wte.weight"][tokens] + w["transformer.wpe.weight"][:length]
    future = torch.full((length, length), -torch.inf).triu(1)
    layers = sum(name.endswith("ln_1.bias") for name in w)
    for name in (f"transformer.h.{index}" for index in range(layers)):
        projected = dense(normed(x, f"{name}.ln_1"), w, f"{name}.attn.c_attn")
        q, k, v = projected.view(len(x), length, 3, 12, 64).permute(2, 0, 3, 1, 4)
        mixed = (q @ k.mT / 8 + future).softmax(-1) @ v
        x = x + dense(mixed.transpose(1, 2).flatten(2), w, f"{name}.attn.c_proj")
        hidden = F.gelu(dense(normed(x, f"{name}.ln_2"), w, f"{name}.mlp.c_fc"))
        x = x + dense(hidden, w, f"{name}.mlp.c_proj")
    return normed(x, "transformer.ln_f")[:, -1] @ w["transformer.wte.weight"].T
