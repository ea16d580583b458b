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

  typedef enum logic [2:0] {
    FromZero,
    FromOperand,
    FromRegister,
    FromOne,
    FromLocal,
    FromResult
  } source_e;

  typedef struct packed {
    logic valid;
    simd_op_e op;
    logic subtracts;
    source_e left;
    source_e right;
    register_t left_register;  // from 0
    register_t right_register;
  } alu_control_t;

  function automatic source_e source_of(register_t field);
    return field == '0 ? FromOperand : FromRegister;
  endfunction

  // Most operations are the ALU's one addition or subtraction, on suitable sources. A stock core sends its moves
  // through the ALU too; the operand is zero when no accumulator is read.
  function automatic alu_control_t alu_control(logic valid, action_e action, simd_t simd);
    alu_control_t control;
    control.valid = valid;
    control.op = simd.op;
    control.left = source_of(simd.left);
    control.right = source_of(simd.right);
    control.left_register = simd.left - 1'b1;
    control.right_register = simd.right - 1'b1;
    if (action != ActionSimd) begin
      control.op = SimdAdd;
      control.left = action == ActionAddResult ? FromResult : FromLocal;
      control.right = FromOperand;
    end else if (simd.op == SimdNone || simd.op == SimdZero) begin
      control.left  = simd.op == SimdNone ? FromOperand : FromZero;
      control.right = FromZero;
    end else if (simd.op == SimdMove) begin
      control.right = FromZero;
    end else if (simd.op == SimdIncrement || simd.op == SimdDecrement) begin
      control.right = FromOne;
    end else if (simd.op == SimdAbs) begin
      control.right = control.left;
      control.right_register = control.left_register;
      control.left = FromZero;
    end
    control.subtracts = control.op == SimdDecrement || control.op == SimdSubtract || control.op >= SimdAbs;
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
