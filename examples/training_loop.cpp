// A training loop with loader threads and a child process, on one timeline:
//
//   example-training-loop trace.json
//   userbench trace table trace.json --group-by thread

#include <sys/wait.h>
#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/sgd.h>
#include <unistd.h>

#include <deque>
#include <future>
#include <iostream>
#include <random>
#include <userbench/time_summary.hpp>
#include <userbench/timeline_trace.hpp>

namespace {

namespace nn = torch::nn;
using userbench::record;

constexpr int kSteps = 20;
constexpr std::int64_t kBatch = 64;
constexpr std::int64_t kFeatures = 32;

/// The child process makes raw samples, one batch for each byte that it is sent.
[[noreturn]] void serve_samples(int requests, int replies) {
  userbench::name_thread("sampler");
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  std::vector<float> samples(kBatch * kFeatures);
  for (char request = 0; read(requests, &request, 1) == 1;) {
    auto scope = record("sample");
    for (float& value : samples) value = normal(random);
    scope.end();
    if (write(replies, samples.data(), samples.size() * sizeof(float)) < 0) break;
  }
  _exit(0);
}

class Sampler {
 public:
  Sampler() {
    if (pipe(requests_.data()) != 0 || pipe(replies_.data()) != 0)
      throw std::runtime_error("no pipe");
    child_ = fork();
    close(child_ == 0 ? requests_[1] : replies_[1]);
    if (child_ == 0) serve_samples(requests_[0], replies_[1]);
  }
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler() {
    close(requests_[1]);
    waitpid(child_, nullptr, 0);
  }

  torch::Tensor next() {
    const torch::Tensor samples = torch::empty({kBatch, kFeatures});
    const std::scoped_lock lock(mutex_);
    TORCH_CHECK(write(requests_[1], "+", 1) == 1);
    for (std::size_t done = 0; done < samples.nbytes();) {
      const ssize_t count =
          read(replies_[0], static_cast<char*>(samples.data_ptr()) + done, samples.nbytes() - done);
      TORCH_CHECK(count > 0, "the sampler has ended");
      done += static_cast<std::size_t>(count);
    }
    return samples;
  }

 private:
  std::array<int, 2> requests_{};
  std::array<int, 2> replies_{};
  pid_t child_;
  std::mutex mutex_;
};

struct Batch {
  torch::Tensor inputs;
  torch::Tensor targets;
};

Batch load_batch(Sampler& sampler) {
  userbench::name_thread("loader");
  const auto scope = record("load");
  const torch::Tensor inputs = sampler.next();
  return {inputs, inputs.sum(1, /*keepdim=*/true).tanh()};
}

void train(Sampler& sampler) {
  nn::Sequential model(nn::Linear(kFeatures, 64), nn::ReLU(), nn::Linear(64, 1));
  torch::optim::SGD optimizer(model->parameters(), 0.05);
  std::deque<std::future<Batch>> loading;
  userbench::TimelineTrace timeline({.flush_every = 5});
  for (int step = 0, requested = 0; step < kSteps; ++step, timeline.step()) {
    for (; loading.size() < 2 && requested < kSteps; ++requested)
      loading.push_back(std::async(std::launch::async, load_batch, std::ref(sampler)));
    auto whole = record("step");
    whole.add_argument("index", step);
    const Batch batch =
        userbench::record_function("wait for data", [&] { return loading.front().get(); })();
    loading.pop_front();

    auto phase = record("forward");
    const torch::Tensor loss = torch::mse_loss(model->forward(batch.inputs), batch.targets);
    phase = record("update");
    optimizer.zero_grad();
    loss.backward();
    optimizer.step();
    userbench::record_counter("loss", loss.item<double>());
  }
}

}  // namespace

int main(int argc, char** argv) try {
  userbench::ChromeTracer tracer({.file = argc > 1 ? argv[1] : "trace.json"});
  userbench::TimeSummary summary;
  userbench::set_default_tracer(&tracer);
  userbench::set_default_summary(&summary);
  Sampler sampler;
  train(sampler);
  std::cout << summary.table();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
