#include "hlojit/codegen/link/side_thread.h"

#include <sched.h>

#include <utility>

namespace hlojit {

std::unique_ptr<SideThread> SideThread::Start(std::function<void(SideThread&)> body) {
  std::unique_ptr<SideThread> self(new SideThread());
  self->body_ = std::move(body);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (sched_getaffinity(0, sizeof(cpu_set_t), &self->allowed_) == 0) {
    cpu_set_t others = self->allowed_;
    CPU_CLR(sched_getcpu(), &others);
    if (CPU_COUNT(&others) > 0) pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
  }
  const auto run = [](void* argument) -> void* {
    auto& thread = *static_cast<SideThread*>(argument);
    thread.body_(thread);
    return nullptr;
  };
  self->is_started_ = pthread_create(&self->thread_, &attributes, run, self.get()) == 0;
  pthread_attr_destroy(&attributes);
  return self->is_started_ ? std::move(self) : nullptr;
}

SideThread::~SideThread() {
  if (is_started_) pthread_join(thread_, nullptr);
}

void SideThread::RunAnywhere() const {
  if (CPU_COUNT(&allowed_) > 0) sched_setaffinity(0, sizeof allowed_, &allowed_);
}

}  // namespace hlojit
