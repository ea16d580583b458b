#pragma once

// Each function gives the view of a node's result, and adds the plainest layers that compute it. Later passes fuse
// them.

#include "compiler/lower/network_builder.h"

namespace systola {

View lower_operation(NetworkBuilder& builder, const Node& node, const op::Conv& conv);
View lower_operation(NetworkBuilder& builder, const Node& node, const op::MatMul& matmul);
View lower_operation(NetworkBuilder& builder, const Node& node, const op::Window& window);
View lower_operation(NetworkBuilder& builder, const Node& node, const op::Unary& unary);
View lower_operation(NetworkBuilder& builder, const Node& node, const op::Binary& binary);

}  // namespace systola
