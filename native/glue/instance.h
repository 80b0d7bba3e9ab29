#ifndef PROCTABLE_GLUE_INSTANCE_H_
#define PROCTABLE_GLUE_INSTANCE_H_

#include <napi.h>

#include <map>
#include <memory>

namespace proctable {

// Node-API gives each load of the addon only one slot for its state. This map lives in that slot,
// and holds one object of each type.
using Instances = std::map<const void*, std::shared_ptr<void>>;

// The one T of this load of the addon, made as T(env) when it is first needed. Each Worker has its
// own, which is destroyed when the Worker ends.
template <typename T>
T& InstanceOf(Napi::Env env) {
  static char key;  // its address stands for T
  if (!env.GetInstanceData<Instances>()) env.SetInstanceData(new Instances);
  std::shared_ptr<void>& instance = (*env.GetInstanceData<Instances>())[&key];
  if (!instance) instance = std::make_shared<T>(env);
  return *static_cast<T*>(instance.get());
}

}  // namespace proctable

#endif  // PROCTABLE_GLUE_INSTANCE_H_
