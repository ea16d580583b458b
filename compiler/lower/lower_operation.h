#pragma once

// Each function gives the view of a node's result, and adds the plainest layers that compute it. Later passes fuse
// them.

#include <optional>

#include "compiler/lower/network_builder.h"

namespace systola {

View lower_operation(NetworkBuilder& builder, const Node& node, const op::Conv& conv);
View lower_operation(NetworkBuilder& builder, const Node& node, const op::MatMul& matmul);
View lower_operation(NetworkBuilder& builder, const Node& node, const op::Window& window);
View lower_operation(NetworkBuilder& builder, const Node& node, const op::Unary& unary);
View lower_operation(NetworkBuilder& builder, const Node& node, const op::Binary& binary);
View lower_operation(NetworkBuilder& builder, const Node& node, const op::Softmax& softmax);

/// A MatMul neither side of which is constant.
View lower_activation_product(NetworkBuilder& builder, const Node& node);

/// A Window over axes other than the one that is to lie in the lanes.
View lower_window(NetworkBuilder& builder, const op::Window& window, View view, int channel_axis);

/// A Window that reduces whole axes, among them some of what lies in the lanes. Nothing for any other.
std::optional<View> reduce_across_lanes(NetworkBuilder& builder, const Node& node, const op::Window& window);

}  // namespace systola
