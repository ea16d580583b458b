// The numbers, and the signals between control and lanes, of the array, the window engine and the drain.
//
// A simulation is quick only if all lanes share one copy of their code. For that, a lane's module is marked
// no_inline_module, its inputs that differ between lanes are marked public_flat_rd, and it calls no function.
package systola_int8_datapath_pkg;
  import systola_config_pkg::*;

  typedef logic signed [7:0] digit_t;
  typedef logic [8*ArraySize-1:0] digits_t;
  typedef logic signed [15:0] word_t;
  typedef logic signed [29:0] term_t;  // what one item adds to an accumulator
  typedef logic signed [AccumulatorBits-1:0] sum_t;
  typedef logic [15:0] local_address_t;
  typedef logic [$clog2(AccumulatorDepth > 1 ? AccumulatorDepth : 2)-1:0] sum_address_t;

  // Two products lie FieldBits apart in a DSP, which is room for the sums of CascadeLength of them.
  localparam int FieldBits = DspGeneration == 1 ? 17 : 19;
  localparam int CascadeLength = DspGeneration == 1 ? 2 : 8;
  localparam int CascadeStages = CascadeLength / 2;
  localparam int Cascades = ArraySize / CascadeLength;  // in a column

  // Of the queue of finished sums between a unit and the drain.
  localparam int SumQueueDepth = 32;
  typedef logic [$clog2(SumQueueDepth)-1:0] sum_slot_t;

  // A visit to an accumulator.
  typedef struct packed {
    logic valid;
    logic finishes;
    logic clears;
    logic is_maximum;
    sum_address_t address;
  } visit_t;

  // The drain claims a sum when it starts to read the operand, and takes it when that arrives.
  typedef struct packed {
    logic claims;
    logic takes;
  } sum_request_t;

  typedef struct packed {
    sum_address_t read_address;
    // While the term is added:
    logic follows_last;
    logic follows_second_last;
    logic is_maximum;
    logic empties;
    // A cycle later:
    logic writes;
    sum_address_t write_address;
    logic pushes;
    sum_slot_t push_slot;
    sum_slot_t head_slot;
  } sum_control_t;

  // One step of the array's stream.
  typedef struct packed {
    logic swaps;  // it is the first with a new tile
    logic is_last;
    logic is_high;
    logic [6:0] lanes;  // that have weights
    digit_t zero_point;
    visit_t visit;
  } array_step_t;

  // One step of the window engine. Cell k of a lane's filter is k steps from its output.
  typedef struct packed {
    logic is_last;
    logic is_tap;
    logic [1:0] tap_cell;
    logic swaps;  // it is the first with new taps
    digit_t zero_point;
    logic advances;
    logic [FilterTaps-1:0] multiplies;
    logic [FilterTaps-1:0] restarts;
    logic is_high;
    logic is_zero;
    logic is_low_digit;
    logic is_wide;
    logic across_lanes;
    logic [5:0] last_lane;
    visit_t visit;
  } window_step_t;

  typedef struct packed {
    // As the vector arrives:
    logic takes_low_tap;
    logic takes_high_tap;
    digit_t zero_point;
    logic is_low_digit;
    logic is_wide;
    // Later, in this order:
    logic [1:0] loads;
    logic [1:0] swaps;
    logic [FilterTaps-1:0] multiplies;
    logic advances;
    logic [FilterTaps-1:0] restarts;
    logic is_high;
    logic is_zero;
    logic is_maximum;
    logic across_lanes;
  } window_control_t;

  localparam int ParameterRows = 16;

  typedef struct packed {
    word_t high;
    word_t low;
    word_t intercept;
    logic signed [17:0] negative;
    logic signed [17:0] positive;
    logic signed [23:0] offset;
    logic [1:0] shift;
    logic signed [17:0] multiplier;
  } parameters_t;

  typedef struct packed {
    logic signed [17:0] intercept;
    logic signed [17:0] slope;
  } line_t;

  // One step of the drain.
  typedef struct packed {
    logic is_last;
    logic is_parameter;
    logic is_entry;
    logic [8:0] number;  // of the row of parameters, or of the entry
    logic [2:0] place;  // of the entry in its vector
    logic is_low_digit;
    logic is_item;
    logic from_window;
    logic wide_source;
    logic adds;
    logic multiplies;
    logic uses_table;
    logic table_number;
    logic wide_result;
    local_address_t result;
    local_address_t low_result;
  } drain_step_t;

  typedef struct packed {
    // As the vector arrives:
    logic [ParameterRows-1:0] takes_row;
    logic is_low_digit;
    logic wide_source;
    logic from_window;
    // Later, in this order:
    logic adds;
    logic multiplies;
    logic table_number;
    logic writes_entry;
    logic [8:0] entry;
    logic uses_table;
    logic gives_low_digit;
  } drain_control_t;
endpackage
