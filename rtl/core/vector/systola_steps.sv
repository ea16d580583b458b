// Turns the vector unit's commands into steps, one a cycle. One cycle of latency. No output depends on an input within
// a cycle, since ready_i comes late, from the banks' arbitration.
module systola_steps
  import systola_config_pkg::*;
  import systola_core_pkg::*;
  import systola_step_pkg::*;
(
    input  logic            clk_i,
    input  logic            rst_i,
    input  logic            valid_i,
    output logic            ready_o,
    input  vector_command_t command_i,
    output step_t           step_o,
    input  logic            ready_i
);
  operation_t next_operation, operation;
  logic [Address0Bits-1:0] next_address0, address0;
  logic [VectorAddressBits-1:0] next_address1, address1;
  logic next_valid, next_last, advance, valid, last, is_simd, writes, adds;

  systola_sequencer #(
      .SizeBits(SizeBits),
      .TagBits($bits(operation_t))
  ) u_sequencer (
      .clk_i,
      .rst_i,
      .valid_i,
      .ready_o,
      .size_i(command_i.size),
      .tag_i(command_i.operation),
      .valid_o(next_valid),
      .ready_i(advance),
      .last_o(next_last),
      .tag_o(next_operation)
  );

  systola_stepper #(
      .Bits(Address0Bits)
  ) u_address0 (
      .clk_i,
      .load_i(ready_o),
      .address_i(command_i.address0),
      .stride_i(command_i.stride0),
      .step_i(advance && next_operation.opcode != OpSimd),
      .address_o(next_address0)
  );

  systola_stepper #(
      .Bits(VectorAddressBits)
  ) u_address1 (
      .clk_i,
      .load_i(ready_o),
      .address_i(command_i.address1),
      .stride_i(command_i.stride1),
      .step_i(advance),
      .address_o(next_address1)
  );

  systola_skid #(
      .Width($bits({last, operation, address0, address1}))
  ) u_skid (
      .clk_i,
      .rst_i,
      .valid_i(next_valid),
      .ready_o(advance),
      .item_i({next_last, next_operation, next_address0, next_address1}),
      .valid_o(valid),
      .ready_i,
      .item_o({last, operation, address0, address1})
  );

  assign is_simd = operation.opcode == OpSimd;
  assign writes = (operation.flags & SimdWrites) != '0;
  assign adds = writes && (operation.flags & SimdAdds) != '0;

  always_comb begin
    step_o = '0;
    step_o.valid = valid;
    step_o.last = last;
    step_o.flags = operation.flags;
    step_o.simd = operation.simd;
    step_o.simd.destination = '0;
    step_o.local_address = local_address_t'(address0);
    step_o.index = address1;
    step_o.write.address = accumulator_address_t'(is_simd ? VectorAddressBits'(address0) : address1);
    if (is_simd && adds && last) begin
      step_o.action = ActionAddResult;
      step_o.index = VectorAddressBits'(address0);
      step_o.reads_accumulator = 1'b1;
      step_o.write.valid = 1'b1;
    end else if (is_simd) begin
      step_o.action = ActionSimd;
      step_o.delay = delay_t'(operation.simd.op == SimdMultiply ? MultiplyDelay : AluDelay);
      if (operation.simd.op != SimdNone) step_o.simd.destination = operation.simd.destination;
      step_o.reads_accumulator = (operation.flags & SimdReads) != '0;
      step_o.write.valid = writes && !adds;
    end else if (operation.opcode == OpIdentify) begin
      step_o.action = ActionIdentify;
      step_o.writes_local = 1'b1;
    end else if (operation.opcode == OpDataMove && operation.flags == FlowAccumulatorToLocal) begin
      step_o.action = ActionCopyOut;
      step_o.reads_accumulator = 1'b1;
      step_o.writes_local = 1'b1;
    end else if (operation.opcode == OpDataMove || !(HasScaledLoad || HasDrain)) begin
      step_o.action = ActionCopyIn;
      step_o.reads_local = 1'b1;
      step_o.reads_accumulator = operation.flags == FlowLocalAddToAccumulator;
      step_o.write.valid = 1'b1;
    end else if (HasScaledLoad && operation.opcode == OpLoad) begin
      step_o.action = ActionLoad;
      step_o.reads_local = 1'b1;
      step_o.reads_accumulator = (operation.flags & LoadAccumulate) != '0;
      step_o.write.valid = 1'b1;
    end else if (HasDrain && operation.opcode == OpDrain) begin
      step_o.action = ActionDrain;
      step_o.reads_local = (operation.flags & DrainMaximum) != '0;
      step_o.reads_accumulator = 1'b1;
      step_o.writes_local = 1'b1;
    end else begin
      step_o.loads_parameter = 1'b1;
      step_o.reads_local = 1'b1;
    end
  end
endmodule
