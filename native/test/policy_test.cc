#include <doctest/doctest.h>

#include <cmath>
#include <random>

#include "test/scheduler_simulation.h"

namespace bulkhead::test {
namespace {

using namespace std::chrono_literals;
using State = Ticket::State;

GroupPlan Weighted(double weight, double floor_cores = 0, double cap_cores = 0) {
  GroupPlan group;
  group.weight = weight;
  group.floor_cores = floor_cores;
  group.cap_cores = cap_cores;
  return group;
}

GroupPlan Exclusive(uint32_t slots) {
  GroupPlan group;
  group.exclusive_slots = slots;
  return group;
}

CpuPlan Plan(uint32_t shared_slots, std::vector<GroupPlan> groups) {
  CpuPlan plan;
  plan.shared_slots = shared_slots;
  plan.groups = std::move(groups);
  return plan;
}

void CheckCores(const std::vector<double>& used, const std::vector<double>& expected, double tolerance) {
  for (size_t group = 0; group < expected.size(); ++group) {
    INFO("group ", group, " used ", used[group], " cores, not ", expected[group]);
    CHECK(std::abs(used[group] - expected[group]) <= tolerance);
  }
}

TEST_CASE("weights count only under contention, however many queries a group runs") {
  for (const uint32_t cores : {1U, 2U, 12U}) {
    CAPTURE(cores);
    Simulation sim(Plan(cores, {Weighted(10), Weighted(20), Weighted(30)}));
    sim.StartMany(0, size_t{5} * cores);
    CheckCores(sim.Run(200ms), {1.0 * cores, 0, 0}, 0.001);
    sim.StartMany(1, cores);
    CheckCores(sim.Run(2s), {cores / 3.0, cores * 2 / 3.0, 0}, 0.01 * cores);
    sim.StartMany(2, size_t{2} * cores);
    CheckCores(sim.Run(2s), {cores / 6.0, cores / 3.0, cores / 2.0}, 0.01 * cores);
  }
}

TEST_CASE("100 groups share 128 cores by weight") {
  std::mt19937 random(7);
  std::vector<GroupPlan> groups;
  double total = 0;
  for (int i = 0; i < 100; ++i) total += groups.emplace_back(Weighted(static_cast<double>(1 + random() % 100))).weight;
  Simulation sim(Plan(128, groups));
  std::vector<double> expected;
  for (size_t i = 0; i < groups.size(); ++i) {
    sim.StartMany(i, 4 + random() % 4);
    expected.push_back(128 * groups[i].weight / total);
  }
  sim.Run(50ms);
  CheckCores(sim.Run(200ms), expected, 0.1);
}

TEST_CASE("what a group cannot use goes to the others, and is not saved up") {
  Simulation sim(Plan(4, {Weighted(100), Weighted(10), Weighted(20)}));
  sim.Start(0);
  sim.StartMany(1, 4);
  sim.StartMany(2, 4);
  CheckCores(sim.Run(5s), {1, 1, 2}, 0.03);
  sim.StartMany(0, 3);
  CheckCores(sim.Run(500ms), {40 / 13.0, 4 / 13.0, 8 / 13.0}, 0.06);
}

TEST_CASE("idle time is not banked") {
  Simulation sim(Plan(2, {Weighted(10), Weighted(10)}));
  sim.StartMany(0, 2);
  sim.Run(10s);
  sim.StartMany(1, 2);
  CheckCores(sim.Run(300ms), {1, 1}, 0.06);
}

TEST_CASE("a new weight applies to running queries") {
  Simulation sim(Plan(2, {Weighted(1), Weighted(100)}));
  sim.StartMany(0, 3);
  sim.StartMany(1, 3);
  sim.Run(1s);
  sim.Configure(Plan(2, {Weighted(300), Weighted(100)}));
  CheckCores(sim.Run(500ms), {1.5, 0.5}, 0.06);
}

TEST_CASE("a newcomer gets a slot at once, even from a long step") {
  Simulation sim(Plan(2, {Weighted(1), Weighted(100)}));
  sim.StartMany(0, 8, 2s);
  for (int i = 0; i < 50; ++i) {
    const Nanos sent_at = sim.now();
    const auto& query = sim.Start(1, 3ms);
    sim.Run(12ms);
    CHECK(query.finished_at - sent_at == 3ms);
  }
}

TEST_CASE("what a light group has saved up does not put it before a heavy one") {
  Simulation sim(Plan(2, {Weighted(100), Weighted(1), Weighted(0.1)}));
  sim.StartMany(2, 2);
  sim.Run(1s);
  sim.StartMany(1, 2);
  sim.Run(2ms);
  CHECK(sim.Start(0).state == State::kRunning);
  CHECK(sim.Run(4ms)[0] > 0.99);
}

TEST_CASE("a step that overruns is repaid") {
  Simulation sim(Plan(2, {Weighted(10), Weighted(30)}));
  sim.StartMany(0, 4, 300ms);
  sim.StartMany(1, 2);
  const auto used = sim.Run(30s);
  CHECK(used[0] / (used[0] + used[1]) == doctest::Approx(0.25).epsilon(0.01));
}

TEST_CASE("inside a group a short query goes first, and long ones are not starved") {
  Simulation sim(Plan(1, {Weighted(10)}));
  const auto& first = sim.Start(0);
  sim.StartMany(0, 7);
  sim.Run(3s);
  CHECK(first.cpu.load() > 350ms);
  CHECK(first.cpu.load() < 400ms);
  for (int i = 0; i < 20; ++i) {
    const Nanos sent_at = sim.now();
    const auto& query = sim.Start(0, 3ms);
    sim.Run(10ms);
    CHECK(query.finished_at - sent_at == 3ms);
  }

  const Nanos before = first.cpu;
  for (int i = 0; i < 800; ++i) {
    sim.Start(0, 6ms);
    sim.Run(5ms);
  }
  CHECK(first.cpu.load() > before);
}

TEST_CASE("a cap holds on an idle machine") {
  Simulation sim(Plan(8, {Weighted(10, 0, 2.4)}));
  SUBCASE("in kernels") { sim.StartMany(0, 20); }
  SUBCASE("in long steps") { sim.StartMany(0, 20, 100ms); }
  CheckCores(sim.Run(10s), {2.4}, 0.04);
}

TEST_CASE("what a capped group leaves goes to the others") {
  Simulation sim(Plan(2, {Weighted(1000, 0, 0.5), Weighted(10), Weighted(20)}));
  for (size_t group = 0; group < 3; ++group) sim.StartMany(group, 3);
  CheckCores(sim.Run(3s), {0.5, 0.5, 1}, 0.02);
}

TEST_CASE("a floor raises a small share, and adds nothing to a large one") {
  Simulation sim(Plan(4, {Weighted(1, 1.6), Weighted(100), Weighted(100)}));
  for (size_t group = 0; group < 3; ++group) sim.StartMany(group, 4);
  CheckCores(sim.Run(3s), {1.6, 1.2, 1.2}, 0.04);
  sim.Configure(Plan(4, {Weighted(200, 0.4), Weighted(100), Weighted(100)}));
  CheckCores(sim.Run(3s), {2, 1, 1}, 0.04);
}

TEST_CASE("exclusive slots are a ceiling, are lent while idle and come back at once") {
  Simulation sim(Plan(1, {Exclusive(3), Weighted(1000)}));
  sim.StartMany(0, 8);
  CheckCores(sim.Run(100ms), {3, 0}, 0.001);
  sim.StopAll(0);
  sim.StartMany(1, 4, 5s);
  CheckCores(sim.Run(100ms), {0, 4}, 0.001);
  CHECK(sim.group(1).usage.borrowed == 300ms);
  for (int i = 0; i < 3; ++i) CHECK(sim.Start(0).state == State::kRunning);
  CHECK(sim.Start(0).state == State::kWaiting);
  CHECK(sim.group(1).running == 1);
}

TEST_CASE("borrowed time is kept by owner, until the owner has no slots") {
  CpuPlan plan = Plan(1, {Exclusive(2), Exclusive(1), Weighted(10)});
  plan.groups[0].name = "two";
  plan.groups[1].name = "one";
  Simulation sim(plan);
  sim.StartMany(2, 4, 5s);
  CheckCores(sim.Run(100ms), {0, 0, 4}, 0.001);
  const auto& loans = sim.group(2).usage.borrowed_from;
  CHECK(loans.at("two") == 200ms);
  CHECK(loans.at("one") == 100ms);
  plan.groups[1].exclusive_slots = 0;
  sim.Configure(plan);
  CHECK(loans.contains("two"));
  CHECK(!loans.contains("one"));
}

TEST_CASE("without borrowing, idle exclusive slots stay idle") {
  CpuPlan plan = Plan(2, {Exclusive(2), Weighted(10)});
  plan.borrowing = false;
  Simulation sim(plan);
  sim.StartMany(1, 8);
  CheckCores(sim.Run(100ms), {0, 2}, 0.001);
  CHECK(sim.group(1).usage.borrowed == 0ms);
}

TEST_CASE("under a quota the shared groups are held back, not the exclusive one") {
  CpuPlan plan = Plan(2, {Exclusive(1), Weighted(10)});
  plan.quota_cores = 2.5;
  Simulation sim(plan);
  sim.StartMany(1, 4);
  CheckCores(sim.Run(2s), {0, 2.5}, 0.03);
  sim.StartMany(0, 4);
  CheckCores(sim.Run(2s), {1, 1.5}, 0.03);
}

TEST_CASE("the queued work of a dropped group finishes on the shared slots") {
  Simulation sim(Plan(1, {Weighted(10), Exclusive(1)}));
  std::vector<Simulation::Job*> jobs(5);
  for (auto& job : jobs) job = &sim.Start(1, 20ms);
  sim.Run(10ms);
  sim.Configure(Plan(2, {Weighted(10)}));
  sim.Run(70ms);
  for (const auto* job : jobs) CHECK(job->finished_at <= sim.now());
}

}  // namespace
}  // namespace bulkhead::test
