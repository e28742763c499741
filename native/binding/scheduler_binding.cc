#include <malloc.h>

#include <chrono>

#include "binding/exports.h"
#include "binding/handle.h"
#include "binding/off_loop.h"
#include "binding/query_usage.h"
#include "binding/values.h"
#include "host/thread_control.h"
#include "memory/spare_memory.h"
#include "scheduler/scheduler.h"

namespace bulkhead::binding {
namespace {

std::vector<int> ToCpus(Napi::Value value) {
  return ToVector(value, [](Napi::Value cpu) { return cpu.As<Napi::Number>().Int32Value(); });
}

GroupPlan ToGroupPlan(Napi::Value group) {
  return {
      .name = ToText(Field(group, "name")),
      .weight = ToDouble(Field(group, "weight")),
      .floor_cores = ToDouble(Field(group, "floorCores")),
      .cap_cores = ToDouble(Field(group, "capCores")),
      .exclusive_slots = ToUint32(Field(group, "exclusiveSlots")),
      .cpus = ToCpus(Field(group, "cpus")),
      .cgroup_threads_file = ToText(Field(group, "cgroupThreadsFile")),
  };
}

double Seconds(Nanos time) { return std::chrono::duration<double>(time).count(); }

Napi::Value CreateLedger(const Napi::CallbackInfo& info) {
  SetSpareMemoryLimit(ToUint64(info[0]) / 8);
  return Wrap(info.Env(), std::make_shared<MemoryLedger>(ToUint64(info[0]), ToUint64(info[1])));
}

Napi::Value AllowSpill(const Napi::CallbackInfo& info) {
  Unwrap<MemoryLedger>(info[0])->AllowSpill(ToText(info[1]), ToUint64(info[2]));
  return info.Env().Undefined();
}

Napi::Value LedgerUsedBytes(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), static_cast<double>(Unwrap<MemoryLedger>(info[0])->used_bytes()));
}

Napi::Value ReturnFreeMemory(const Napi::CallbackInfo& info) {
  RunOffLoop(info.Env(), [] { malloc_trim(0); });
  return info.Env().Undefined();
}

Napi::Value CreateScheduler(const Napi::CallbackInfo& info) {
  const auto ledger = Unwrap<MemoryLedger>(info[0]);
  const auto destroy_before_ledger = [ledger](Scheduler* scheduler) { delete scheduler; };
  return Wrap(info.Env(), std::shared_ptr<Scheduler>(new Scheduler(*ledger, ToUint32(info[1])), destroy_before_ledger));
}

Napi::Value ConfigureScheduler(const Napi::CallbackInfo& info) {
  Unwrap<Scheduler>(info[0])->Configure({
      .shared_slots = ToUint32(Field(info[1], "sharedSlots")),
      .shared_cpus = ToCpus(Field(info[1], "sharedCpus")),
      .borrowing = ToBool(Field(info[1], "borrowing")),
      .quota_cores = ToDouble(Field(info[1], "quotaCores")),
      .groups = ToVector(Field(info[1], "groups"), ToGroupPlan),
  });
  return info.Env().Undefined();
}

Napi::Value LimitGroupMemory(const Napi::CallbackInfo& info) {
  const GroupMemoryLimits limits{
      .cap_bytes = ToUint64(Field(info[2], "capBytes")),
      .share_bytes = ToUint64(Field(info[2], "shareBytes")),
      .floor_bytes = ToUint64(Field(info[2], "floorBytes")),
  };
  Unwrap<Scheduler>(info[0])->LimitMemory(ToText(info[1]), limits);
  return info.Env().Undefined();
}

Napi::Array Loans(Napi::Env env, const CpuUsage& usage) {
  auto list = Napi::Array::New(env);
  for (const auto& [owner, cpu] : usage.borrowed_from) {
    auto item = Napi::Object::New(env);
    item["owner"] = owner;
    item["seconds"] = Seconds(cpu);
    list[list.Length()] = item;
  }
  return list;
}

Napi::Value SchedulerStats(const Napi::CallbackInfo& info) {
  auto list = Napi::Array::New(info.Env());
  for (const GroupStats& group : Unwrap<Scheduler>(info[0])->Stats()) {
    auto item = Napi::Object::New(info.Env());
    item["name"] = group.name;
    item["cpuSeconds"] = Seconds(group.load.usage.cpu);
    item["borrowedSeconds"] = Seconds(group.load.usage.borrowed);
    item["loans"] = Loans(info.Env(), group.load.usage);
    item["queueWaitSeconds"] = Seconds(group.load.usage.queue_wait);
    item["runningThreads"] = group.load.running_threads;
    item["waitingThreads"] = group.load.waiting_threads;
    item["memoryBytes"] = static_cast<double>(group.memory_bytes);
    item["runningQueries"] = group.running_queries;
    list[list.Length()] = item;
  }
  return list;
}

Napi::Value ChargeCpu(const Napi::CallbackInfo& info) {
  Unwrap<Scheduler>(info[0])->ChargeCpu(ToText(info[1]), std::chrono::microseconds(ToUint64(info[2])));
  return info.Env().Undefined();
}

Napi::Value OpenAccount(const Napi::CallbackInfo& info) {
  return Wrap(info.Env(), Unwrap<Scheduler>(info[0])->StartQuery(ToText(info[1]), ToQueryLimits(info[2])));
}

Napi::Value ReserveMemory(const Napi::CallbackInfo& info) {
  Unwrap<Query>(info[0])->memory()->Reserve(ToUint64(info[1]));
  return info.Env().Undefined();
}

Napi::Value ReleaseMemory(const Napi::CallbackInfo& info) {
  Unwrap<Query>(info[0])->memory()->Release(ToUint64(info[1]));
  return info.Env().Undefined();
}

Napi::Value CloseAccount(const Napi::CallbackInfo& info) {
  Close<Query>(info[0]);
  return info.Env().Undefined();
}

Napi::Value StopScheduler(const Napi::CallbackInfo& info) {
  Unwrap<Scheduler>(info[0])->Stop();
  return info.Env().Undefined();
}

Napi::Value BindThread(const Napi::CallbackInfo& info) {
  host::BindThread(info[0].As<Napi::Number>().Int32Value(), ToCpus(info[1]));
  return info.Env().Undefined();
}

const Exports kExports{
    {"createLedger", CreateLedger},         {"ledgerUsedBytes", LedgerUsedBytes},
    {"createScheduler", CreateScheduler},   {"configureScheduler", ConfigureScheduler},
    {"schedulerStats", SchedulerStats},     {"chargeCpu", ChargeCpu},
    {"stopScheduler", StopScheduler},       {"bindThread", BindThread},
    {"limitGroupMemory", LimitGroupMemory}, {"allowSpill", AllowSpill},
    {"openAccount", OpenAccount},           {"reserveMemory", ReserveMemory},
    {"releaseMemory", ReleaseMemory},       {"closeAccount", CloseAccount},
    {"returnFreeMemory", ReturnFreeMemory},
};

}  // namespace
}  // namespace bulkhead::binding
