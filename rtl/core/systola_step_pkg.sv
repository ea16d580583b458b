// What the vector unit does in one cycle, a step, and the controls that it sends to its lanes.
package systola_step_pkg;
  import systola_config_pkg::*;
  import systola_core_pkg::*;

  // These functions each take what they need from a whole step.
  /* verilator lint_off UNUSEDSIGNAL */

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

  // Most operations are the ALU's one addition or subtraction, on suitable sources. A stock core sends its moves
  // through the ALU too, as additions to an operand that is zero when no accumulator is read.
  function automatic alu_control_t alu_control(logic valid, action_e action, simd_t simd);
    alu_control_t control;
    simd_op_e op;
    op = Extended || action == ActionSimd ? simd.op : SimdAdd;
    control = '0;
    control.valid = valid;
    control.left_register = simd.left - 1'b1;
    control.right_register = (op == SimdAbs ? simd.left : simd.right) - 1'b1;
    if (!Extended && action != ActionSimd) begin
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

  // Each field acts at the stage of systola_drain_lane that its comment gives.
  typedef struct packed {
    logic [DrainCycles-1:0] active;  // bit k: stage k holds a step
    logic takes_narrowed;  // 1
    logic sets_shift;  // 0
    logic sets_multiplier;  // 2
    logic sets_offset_low;  // 2
    logic sets_offset_high;  // 2
    logic sets_slope;  // 5
    logic sets_entry;  // 5
    logic [$clog2(TableParameterRows)-2:0] entry;  // 5
    logic uses_slope;  // 6
    logic uses_table;  // 6
    logic sets_low;  // 9
    logic sets_high;  // 9
    logic bypasses;  // 11
    logic takes_maximum;  // 11
  } drain_control_t;

  /* verilator lint_on UNUSEDSIGNAL */
endpackage
