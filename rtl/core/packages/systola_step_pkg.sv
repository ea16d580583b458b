// What the vector unit does in one cycle, a step, and the controls that it sends to its lanes.
package systola_step_pkg;
  import systola_config_pkg::*;
  import systola_core_pkg::*;

  // These functions each take what they need from a whole step.
  /* verilator lint_off UNUSEDSIGNAL */

  // A step's stage is the number of cycles since its issue.
  localparam int IssuedStage = 1;
  // How much later than its other results the ALU gives a product.
  localparam int ProductCycles = 2;

  typedef enum logic [2:0] {
    ActionNone,
    ActionSimd,
    ActionAddResult,  // the second step of a SIMD instruction with the add flag
    ActionCopyIn,
    ActionCopyOut,
    ActionIdentify,
    ActionLoad,
    ActionDrain
  } action_e;

  typedef logic [$clog2(MultiplyDelay+1)-1:0] delay_t;

  // Whether any step writes its accumulator this much later than a move does.
  function automatic bit is_delay(int cycles);
    return cycles == 0 || cycles == AluDelay || cycles == MultiplyDelay;
  endfunction

  typedef struct packed {
    logic valid;
    logic last;  // of its instruction
    action_e action;
    logic loads_parameter;
    logic [3:0] flags;
    simd_t simd;
    delay_t delay;
    local_address_t local_address;
    logic reads_local;
    logic writes_local;
    logic [VectorAddressBits-1:0] index;  // the accumulator to read, a row of parameters, or a byte of the identity
    logic reads_accumulator;
    accumulator_request_t write;
  } step_t;

  function automatic logic reads_register(step_t step, register_t register);
    return step.action == ActionSimd && register != '0 && (step.simd.left == register || step.simd.right == register);
  endfunction

  function automatic logic loads_parameters(step_t step, logic [3:0] parameter_set);
    return step.loads_parameter && step.flags == parameter_set;
  endfunction

  function automatic logic loads_drain_row(step_t step, int row);
    return loads_parameters(step, SetDrain) && int'(step.index[$clog2(DrainParameterRows)-1:0]) == row;
  endfunction

  function automatic step_t emptied(step_t step);
    step_t empty;
    empty = step;
    {empty.valid, empty.last, empty.loads_parameter, empty.reads_accumulator, empty.writes_local} = '0;
    return empty;
  endfunction

  typedef enum logic [1:0] {
    AddendProduct,
    AddendLocal,
    AddendResult
  } addend_e;

  // A step on its way to the accumulators' write port.
  typedef struct packed {
    logic valid;
    accumulator_request_t request;
    logic adds;
    addend_e addend;
    register_t destination;
  } write_slot_t;

  function automatic write_slot_t write_slot(step_t step);
    write_slot_t slot;
    slot.valid = step.valid;
    slot.request = step.write;
    slot.adds = step.reads_accumulator && step.action != ActionSimd;
    slot.addend = step.action == ActionLoad ? AddendProduct : step.action == ActionCopyIn ? AddendLocal : AddendResult;
    slot.destination = step.simd.destination;
    return slot;
  endfunction

  // At most one is set; none gives zero.
  typedef struct packed {
    logic operand;
    logic stored;  // in a register
    logic one;
    logic local_data;
    logic result;
  } source_t;

  typedef struct packed {
    logic valid;
    source_t left;
    source_t right;
    register_t left_register;  // from 0
    register_t right_register;
    logic subtracts;
    logic carries;  // without its carry, a subtraction is negative also for equal numbers
    // At most one of the rest is set.
    logic gives_sum;
    logic gives_magnitude;
    logic gives_lesser;
    logic gives_greater;
    logic gives_order;
    logic gives_not;
    logic gives_and;
    logic gives_or;
  } alu_control_t;

  function automatic source_t source_of(register_t field);
    return '{operand: field == '0, stored: field != '0, default: 1'b0};
  endfunction

  // Most operations are the ALU's one addition or subtraction, on suitable sources. Without wide sums, moves go
  // through the ALU too, as additions to an operand that is zero when no accumulator is read.
  function automatic alu_control_t alu_control(logic valid, action_e action, simd_t simd);
    alu_control_t control;
    simd_op_e op;
    op = WideSums || action == ActionSimd ? simd.op : SimdAdd;
    control = '0;
    control.valid = valid;
    control.left_register = simd.left - 1'b1;
    control.right_register = (op == SimdAbs ? simd.left : simd.right) - 1'b1;
    if (!WideSums && action != ActionSimd) begin
      control.left.result = action == ActionAddResult;
      control.left.local_data = action != ActionAddResult;
      control.right.operand = 1'b1;
    end else begin
      case (op)
        SimdNone: control.left.operand = 1'b1;
        SimdZero: ;
        SimdMove: control.left = source_of(simd.left);
        SimdIncrement, SimdDecrement: {control.left, control.right.one} = {source_of(simd.left), 1'b1};
        SimdAbs: control.right = source_of(simd.left);
        default: {control.left, control.right} = {source_of(simd.left), source_of(simd.right)};
      endcase
    end
    control.subtracts = op == SimdDecrement || op == SimdSubtract || op >= SimdAbs;
    control.carries = control.subtracts && op != SimdGreater;
    if (valid) begin
      case (op)
        SimdNot: control.gives_not = 1'b1;
        SimdAnd: control.gives_and = 1'b1;
        SimdOr: control.gives_or = 1'b1;
        SimdAbs: control.gives_magnitude = 1'b1;
        SimdGreater, SimdGreaterEqual: control.gives_order = 1'b1;
        SimdMin: control.gives_lesser = 1'b1;
        SimdMax: control.gives_greater = 1'b1;
        default: control.gives_sum = 1'b1;
      endcase
    end
    return control;
  endfunction

  typedef struct packed {
    // A cycle before the operand.
    logic sets_multiplier_low;
    logic sets_multiplier_high;
    // With the operand.
    logic narrows;
    // With the operand, or later by the step's delay.
    logic writes;
    logic adds;
    addend_e addend;
  } wide_control_t;

  // The stages of the drain, a cycle each, named for what they do.
  typedef enum int {
    StageCoarseShift,
    StageFineShift,
    StageScale,
    StageOffset,
    StageSaturate,
    StageLookUp,
    StageChooseLine,
    StageSlope,
    StageIntercept,
    StageRaise,
    StageLower,
    StageMerge
  } drain_stage_e;

  // systola_drain_control says in which stage each field acts.
  typedef struct packed {
    logic [DrainCycles-1:0] active;  // the stages that hold a step
    logic sets_shift;
    logic takes_narrowed;
    logic sets_multiplier;
    logic sets_offset_low;
    logic sets_offset_high;
    logic sets_slope;
    logic sets_entry;
    logic [$clog2(TableParameterRows)-2:0] entry;
    logic uses_slope;
    logic uses_table;
    logic sets_low;
    logic sets_high;
    logic bypasses;
    logic takes_maximum;
  } drain_control_t;

  /* verilator lint_on UNUSEDSIGNAL */
endpackage
