#include <cmath>

#include "graph/element_storage.h"
#include "runtime/io/csv.h"
#include "runtime/io/npy.h"
#include "runtime/session/classes.h"
#include "support/files.h"
#include "tests/support/refusal.h"

namespace systola {
namespace {

std::vector<double> parse_two_by_three(const std::string& text) { return parse_csv(text, 3, "a.csv", 2); }

TEST(Csv, ReadsAsPeopleSaveIt) {
  const std::vector<double> expected = {1.5, -2, 0.0001, 0, 4, 5.25};
  for (const char* text : {
           "1.5,-2,1.0E-4\r\n0,4,5.25\r\n",
           "\ufeffExport of 2024\n\na,b,c\n1.5, -2, .0001,\n,,\n# note, 1\n+0,4.,5.25",
           "sep=;\n1,5;-2;0,0001\n0;4;5,25\n",
           "\"1,5\",\"-2\",\"0,0001\"\n\"0\",\"4\",\"5,25\"\n",
           "1.5\t\u22122\t1e-4\r0\t4\t5.25\r",
           "  1.5  -2  0.0001\n  0     4  5.25\n",
           "0,1,2\n1.5,-2,0.0001\n0,4,5.25\n",
       }) {
    EXPECT_EQ(parse_two_by_three(text), expected) << text;
  }
  EXPECT_EQ(parse_two_by_three("0,1,2\n3,4,5"), (std::vector<double>{0, 1, 2, 3, 4, 5}));
}

TEST(Csv, RefusalsNameTheLineAndTheCause) {
  EXPECT_REFUSAL(parse_two_by_three("1,2,3\n\n4,5\n"), "a.csv line 3 has 2 values, but a vector has 3");
  EXPECT_REFUSAL(parse_two_by_three("1,x,3\n1,2,3\n4,5,6"), "line 1, column 2 holds \"x\"");
  EXPECT_REFUSAL(parse_two_by_three("1,2,3\n4,,6"), "line 2, column 2");
  EXPECT_REFUSAL(parse_two_by_three("NaN,NaN,NaN\n4,5,6"), "not NaN");
  EXPECT_REFUSAL(parse_two_by_three("1,5,2,5,3,5\n4,5,6"), "decimal commas");
  EXPECT_REFUSAL(parse_two_by_three("1,000;2.5;3\n4;5;6"), "mixes points and commas");
  EXPECT_REFUSAL(parse_two_by_three(",a,b,c\n0,1,2,3\n1,4,5,6"), "an index");
  EXPECT_REFUSAL(parse_two_by_three("1,2,3\n"), "has 1 line of numbers, but each run takes 2");
  EXPECT_REFUSAL(parse_two_by_three("#DIV/0!,2,3\n1,2,3\n4,5,6"), "line 1, column 1");
  EXPECT_REFUSAL(parse_two_by_three({'B', 'M', 0, 1}), "is binary");
  EXPECT_REFUSAL(parse_two_by_three(""), "has 0 lines");
}

TEST(Csv, RefusesWhatReadsInTwoWays) {
  EXPECT_REFUSAL(parse_two_by_three("1;2;3\n4;-1,250;6"), "\"-1,250\" on line 2", "decimals or thousands");
  EXPECT_REFUSAL(parse_two_by_three("1;2;3\n4;1.250;6"), "decimals or thousands");
  EXPECT_EQ(parse_two_by_three("1,2,3\n4,1.250,6").at(4), 1.25);
  EXPECT_EQ(parse_two_by_three("1;2;3\n4;1,5e2;6").at(4), 150);
  EXPECT_EQ(parse_two_by_three("1;2;0,125\n4;-1,250;6").at(4), -1.25);
  EXPECT_REFUSAL(parse_csv("0,1,2\n1.5,2,3\n", 3, "a.csv"), "a header or a vector");
  EXPECT_EQ(parse_csv("0.0,1,2\n1.5,2,3\n", 3, "a.csv").size(), 6);
  EXPECT_EQ(parse_csv("0,1,2\n3,4,5\n", 3, "a.csv").size(), 6);
}

TEST(Csv, WhatIsWrittenReadsBackExactly) {
  for (const NumberFormat& format : number_formats()) {
    const std::vector<Scalar> vectors = {1, format.from_real(-0.3), format.from_real(1e9), format.from_real(-1e9)};
    std::vector<Scalar> read;
    for (const double value : parse_csv(print_csv(vectors, {format.type, 2}), 2, "a.csv")) {
      read.push_back(format.from_real(value));
    }
    EXPECT_EQ(read, vectors) << format.name;
  }
}

TEST(Npy, EveryElementTypeReadsBack) {
  for (const ElementStorage& storage : kElementStorages) {
    Tensor tensor{storage.type, {1, 2}};
    if (storage.kind == 'f') {
      tensor.floats = {-1.5, 0x1p-24};
    } else {
      tensor.integers = {storage.kind == 'i' ? -128 : 0, 1};
    }
    EXPECT_EQ(parse_npy(encode_npy(tensor), "a.npy"), tensor) << to_string(storage.type);
  }
}

TEST(Npy, HalvesRoundToEven) {
  const Tensor tensor{ElementType::Float16, {6}, {2049, 2051, 65519, 65520, 0x1p-25, 0}};
  EXPECT_EQ(parse_npy(encode_npy(tensor), "a.npy").floats, (std::vector<float>{2048, 2052, 65504, HUGE_VALF, 0, 0}));
}

TEST(Npy, RefusesEveryTruncationAndABadHeader) {
  const Bytes whole = encode_npy({ElementType::Float32, {2}, {1, 2}});
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_REFUSAL(parse_npy(std::span(whole).first(size), "a.npy"), size < 6 ? "not a .npy" : "truncated");
  }
  const auto parse_edited = [&](const std::string& from, const std::string& to) {
    std::string text(text_of(whole));
    parse_npy(bytes_of(text.replace(text.find(from), to.size(), to)), "a.npy");
  };
  EXPECT_REFUSAL(parse_edited("<f4", "<c8"), "not real numbers");
  EXPECT_REFUSAL(parse_edited("(2,", "(1,"), "too long");
  EXPECT_REFUSAL(parse_edited("(2,", "(0,"), "empty");
  EXPECT_REFUSAL(parse_edited("(2,", "(-2,)"), "no shape");
  EXPECT_REFUSAL(parse_edited("(2,", "(4294967296,4294967296,2)"), "truncated");
  EXPECT_REFUSAL(parse_edited("descr", "other"), "lacks 'descr'");
}

TEST(Classes, TheBestComeFirst) {
  const Tensor scores{ElementType::Float32, {2, 3}, {0.25, NAN, 0.75, 1, 1, 0}};
  EXPECT_EQ(print_classes(scores, 3, 2, {"a", "b", "c"}, {"p.png", "q.png"}),
            "p.png: c (0.750), a (0.250)\nq.png: a (1.000), b (1.000)\n");
  EXPECT_EQ(print_classes({ElementType::Int64, {2}, {}, {1, 7}}, 1, 5, {"a", "b"}, {}),
            "sample 0: b\nsample 1: class 7\n");
  EXPECT_EQ(print_classes({ElementType::Int64, {1}, {}, {0}}, 1, 1, {"a\u009bb"}, {"p\x1b[2J\n.png"}),
            "p%1B[2J%0A.png: a b\n");
  EXPECT_EQ(class_count({1, 1000, 1, 1}), 1000);
}

}  // namespace
}  // namespace systola
