#include "graph/functions.h"

#include <array>

namespace systola {
namespace {

template <typename Function, typename Kind>
struct Row {
  Function function;
  std::string_view name;
  Kind kind;
};

using op::BinaryFunction;
using op::UnaryFunction;

constexpr auto kUnaries = std::to_array<Row<UnaryFunction, UnaryKind>>({
    {UnaryFunction::Clip, "Clip", UnaryKind::Lines},
    {UnaryFunction::LeakyRelu, "LeakyRelu", UnaryKind::Lines},
    {UnaryFunction::HardSigmoid, "HardSigmoid", UnaryKind::Lines},
    {UnaryFunction::HardSwish, "HardSwish", UnaryKind::Parabola},
    {UnaryFunction::Sigmoid, "Sigmoid", UnaryKind::Smooth},
    {UnaryFunction::Tanh, "Tanh", UnaryKind::Smooth},
    {UnaryFunction::Silu, "Silu", UnaryKind::Smooth},
    {UnaryFunction::Mish, "Mish", UnaryKind::Smooth},
    {UnaryFunction::Gelu, "Gelu", UnaryKind::Smooth},
    {UnaryFunction::GeluTanh, "GeluTanh", UnaryKind::Smooth},
    {UnaryFunction::Softplus, "Softplus", UnaryKind::Smooth},
    {UnaryFunction::Elu, "Elu", UnaryKind::Smooth},
    {UnaryFunction::Abs, "Abs", UnaryKind::Lines},
    {UnaryFunction::Exp, "Exp", UnaryKind::Other},
    {UnaryFunction::Log, "Log", UnaryKind::Other},
    {UnaryFunction::Sqrt, "Sqrt", UnaryKind::Other},
    {UnaryFunction::Erf, "Erf", UnaryKind::Other},
    {UnaryFunction::Reciprocal, "Reciprocal", UnaryKind::Other},
    {UnaryFunction::Floor, "Floor", UnaryKind::Other},
    {UnaryFunction::Ceil, "Ceil", UnaryKind::Other},
    {UnaryFunction::Round, "Round", UnaryKind::Other},
    {UnaryFunction::Sign, "Sign", UnaryKind::Other},
    {UnaryFunction::Sin, "Sin", UnaryKind::Other},
    {UnaryFunction::Cos, "Cos", UnaryKind::Other},
    {UnaryFunction::Tan, "Tan", UnaryKind::Other},
    {UnaryFunction::Asin, "Asin", UnaryKind::Other},
    {UnaryFunction::Acos, "Acos", UnaryKind::Other},
    {UnaryFunction::Atan, "Atan", UnaryKind::Other},
    {UnaryFunction::Sinh, "Sinh", UnaryKind::Other},
    {UnaryFunction::Cosh, "Cosh", UnaryKind::Other},
    {UnaryFunction::Asinh, "Asinh", UnaryKind::Other},
    {UnaryFunction::Acosh, "Acosh", UnaryKind::Other},
    {UnaryFunction::Atanh, "Atanh", UnaryKind::Other},
    {UnaryFunction::Expm1, "Expm1", UnaryKind::Other},
    {UnaryFunction::Log1p, "Log1p", UnaryKind::Other},
    {UnaryFunction::InverseSqrt, "InverseSqrt", UnaryKind::Other},
});

constexpr auto kBinaries = std::to_array<Row<BinaryFunction, BinaryKind>>({
    {BinaryFunction::Add, "Add", BinaryKind::Arithmetic},
    {BinaryFunction::Sub, "Sub", BinaryKind::Arithmetic},
    {BinaryFunction::Mul, "Mul", BinaryKind::Arithmetic},
    {BinaryFunction::Div, "Div", BinaryKind::Arithmetic},
    {BinaryFunction::Min, "Min", BinaryKind::Arithmetic},
    {BinaryFunction::Max, "Max", BinaryKind::Arithmetic},
    {BinaryFunction::PRelu, "PRelu", BinaryKind::Arithmetic},
    {BinaryFunction::Pow, "Pow", BinaryKind::Other},
    {BinaryFunction::Mod, "Mod", BinaryKind::Other},
    {BinaryFunction::Fmod, "Fmod", BinaryKind::Other},
    {BinaryFunction::Equal, "Equal", BinaryKind::Comparison},
    {BinaryFunction::Less, "Less", BinaryKind::Comparison},
    {BinaryFunction::LessOrEqual, "LessOrEqual", BinaryKind::Comparison},
    {BinaryFunction::BitAnd, "BitAnd", BinaryKind::Bits},
    {BinaryFunction::BitOr, "BitOr", BinaryKind::Bits},
    {BinaryFunction::BitXor, "BitXor", BinaryKind::Bits},
    {BinaryFunction::ShiftLeft, "ShiftLeft", BinaryKind::Bits},
    {BinaryFunction::ShiftRight, "ShiftRight", BinaryKind::Bits},
});

/// Does not compile unless each row lies at its function's number.
template <typename Rows>
constexpr auto names_of(const Rows& rows) {
  std::array<std::string_view, std::tuple_size_v<Rows>> names;
  for (size_t i = 0; i < rows.size(); ++i)
    names.at(static_cast<size_t>(rows[i].function) == i ? i : rows.size()) = rows[i].name;
  return names;
}

constexpr auto kUnaryNames = names_of(kUnaries);
constexpr auto kBinaryNames = names_of(kBinaries);

}  // namespace

UnaryKind kind_of(UnaryFunction function) { return kUnaries.at(static_cast<size_t>(function)).kind; }

BinaryKind kind_of(BinaryFunction function) { return kBinaries.at(static_cast<size_t>(function)).kind; }

std::span<const std::string_view> enumerator_names(UnaryFunction /*tag*/) { return kUnaryNames; }

std::span<const std::string_view> enumerator_names(BinaryFunction /*tag*/) { return kBinaryNames; }

}  // namespace systola
