#pragma once

#include <dds/dds.h>
#include <fmt/format.h>

#include <memory>
#include <string>

#include "cairn/error.h"

namespace cairn {

using Type = const dds_topic_descriptor_t*;
using Qos = std::unique_ptr<dds_qos_t, void (*)(dds_qos_t*)>;

inline dds_entity_t Checked(dds_entity_t entity, const std::string& what) {
  if (entity >= 0) return entity;
  throw Error(fmt::format("DDS cannot create {}: {}", what, dds_strretcode(entity)),
              entity == DDS_RETCODE_BAD_PARAMETER ? Error::Kind::kInput : Error::Kind::kSystem);
}

inline Qos MakeQos(bool is_reliable, bool is_latched, int depth) {
  Qos qos(dds_create_qos(), dds_delete_qos);
  dds_qset_reliability(qos.get(),
                       is_reliable ? DDS_RELIABILITY_RELIABLE : DDS_RELIABILITY_BEST_EFFORT, 0);
  dds_qset_history(qos.get(), DDS_HISTORY_KEEP_LAST, depth);
  dds_qset_writer_data_lifecycle(qos.get(), false);
  dds_qset_ignorelocal(qos.get(), DDS_IGNORELOCAL_PARTICIPANT);
  const dds_data_representation_id_t plain_cdr = DDS_DATA_REPRESENTATION_XCDR1;
  dds_qset_data_representation(qos.get(), 1, &plain_cdr);
  if (is_latched) {
    dds_qset_durability(qos.get(), DDS_DURABILITY_TRANSIENT_LOCAL);
    dds_qset_durability_service(qos.get(), 0, DDS_HISTORY_KEEP_LAST, depth, DDS_LENGTH_UNLIMITED,
                                DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED);
  }
  return qos;
}

// By ROS's full name.
inline dds_entity_t MakeTopic(dds_entity_t participant, Type type, const std::string& name) {
  return Checked(dds_create_topic(participant, type, ("rt" + name).c_str(), nullptr, nullptr),
                 "the topic " + name);
}

}  // namespace cairn
