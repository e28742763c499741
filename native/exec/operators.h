#pragma once

#include <vector>

#include "exec/pipeline.h"
#include "exec/stream.h"

// Each operator checks its part of the plan and extends or starts a flow. The plan must outlive the flow.
namespace bulkhead {

Flow OpenScan(const plan::Scan& scan, const plan::Inputs& inputs, SourceFactory& sources, WorkContext& context);
Flow OpenReceive(const plan::Receive& receive, const plan::Inputs& inputs, SourceFactory& sources,
                 WorkContext& context);
Flow OpenFilter(const plan::Filter& filter, Flow input);
// Lets joins screen the columns of a scan of this many rows.
Flow AllowScreens(Flow scan, uint64_t rows);
Flow OpenProject(const plan::Project& project, Flow input, WorkContext& context);
Flow OpenLimit(const plan::Limit& limit, Flow input, WorkContext& context);
Flow OpenAggregate(const plan::Aggregate& aggregate, Flow input, WorkContext& context);
Flow OpenSort(const plan::Sort& sort, Flow input, WorkContext& context);
Flow OpenJoin(const plan::Join& join, Flow probe, Flow build, WorkContext& context);
Flow OpenConcat(std::vector<Flow> inputs, WorkContext& context);

}  // namespace bulkhead
