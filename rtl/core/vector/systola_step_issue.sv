// Holds each step until it can run to its end without stalling, and then follows it through the stages.
//
// A step waits for a bank that the array or the weight loader will be using, and for three things within the unit:
// an earlier step that writes the accumulators later than this one would, a late result that this one reads, and a
// vector on its way to local memory that this one reads. These three are worked out as the step comes in, as cycles to
// wait, which keeps the comparisons off the path that decides the issue.
module systola_step_issue
  import systola_config_pkg::*;
  import systola_config_types_pkg::*;
  import systola_core_pkg::*;
  import systola_step_pkg::*;
(
    input  logic           clk_i,
    input  logic           rst_i,
    input  step_t          step_i,
    output logic           ready_o,
    input  reservations_t  reservations_i,
    output local_request_t local_read_o,
    input  logic           local_free_i,
    output step_t          stages_o[IssuedStage:VectorStoreStage],  // all flags are clear in an empty stage
    output write_slot_t    slot_o,  // whose accumulator is written in the next cycle
    output register_t      destination_o  // of the result that the ALUs make in this cycle
);
  // A slot is the number of cycles until a step writes its accumulator.
  localparam int WriteSlot = 1;
  localparam int ResultSlot = WideSums ? WriteSlot + 1 : WriteSlot;  // a result still has the wide adder to pass
  localparam int EmptySlot = VectorOperandStage + MultiplyDelay + 1;

  step_t step_q;
  write_slot_t [EmptySlot:WriteSlot] slots_q;
  logic [VectorStoreStage-1:0] waits_q, waits;  // bit k: not for k + 1 cycles
  logic waiting_q, bank_taken, issue;

  function automatic logic collide(logic valid, accumulator_address_t address, accumulator_request_t other);
    return valid && other.valid && accumulator_bank(address) == accumulator_bank(other.address);
  endfunction

  function automatic logic has_delay(int cycles);
    return is_delay(cycles) && step_q.delay == delay_t'(cycles);
  endfunction

  always_comb begin
    bank_taken = collide(step_q.reads_accumulator, accumulator_address_t'(step_q.index), reservations_i.read);
    for (int delay = 0; delay <= MultiplyDelay; delay++) begin
      bank_taken |= collide(step_q.write.valid && has_delay(delay), step_q.write.address, reservations_i.writes[delay]);
    end
  end

  assign local_read_o = '{valid: step_q.valid && step_q.reads_local, address: step_q.local_address};
  assign issue = step_q.valid && !waiting_q && !bank_taken && (local_free_i || !step_q.reads_local);
  assign ready_o = !step_q.valid || issue;
  assign slot_o = slots_q[WriteSlot];
  assign destination_o = slots_q[ResultSlot].destination;

  // The late slots of the next cycle, supposing that step_i comes in: step_q is then issuing or empty.
  write_slot_t ahead[1:MultiplyDelay];
  for (genvar late = 1; late <= MultiplyDelay; late++) begin : g_ahead
    assign ahead[late] = step_q.valid && step_q.delay == delay_t'(late) ? write_slot(step_q)
                                                                        : slots_q[VectorOperandStage+late+1];
  end

  always_comb begin
    waits = '0;
    for (int late = 1; late <= MultiplyDelay; late++) begin
      if (ahead[late].valid) begin
        for (int delay = 0; delay < late; delay++) if (step_i.delay == delay_t'(delay)) waits[late-delay-1] = 1'b1;
        if (step_i.reads_accumulator && ahead[late].request == {1'b1, accumulator_address_t'(step_i.index)})
          waits[late-1] = 1'b1;
        if (late > AluDelay && reads_register(step_i, ahead[late].destination))
          waits[larger(late-AluDelay-1, 0)] = 1'b1;
      end
    end
    if (step_i.reads_local) begin
      if (step_q.valid && step_q.writes_local && step_q.local_address == step_i.local_address)
        waits[VectorStoreStage-1] = 1'b1;
      for (int k = IssuedStage; k < VectorStoreStage; k++) begin
        if (stages_o[k].writes_local && stages_o[k].local_address == step_i.local_address)
          waits[VectorStoreStage-1-k] = 1'b1;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    for (int k = VectorStoreStage; k > IssuedStage; k--) stages_o[k] <= stages_o[k-1];
    stages_o[IssuedStage] <= step_q;
    if (!issue) stages_o[IssuedStage] <= emptied(step_q);

    slots_q <= slots_q >> $bits(write_slot_t);
    for (int delay = 0; delay <= MultiplyDelay; delay++) begin
      if (issue && has_delay(delay)) slots_q[VectorOperandStage+delay] <= write_slot(step_q);
    end

    if (ready_o) step_q <= step_i;
    waits_q   <= ready_o ? waits : waits_q >> 1;
    waiting_q <= ready_o ? waits != '0 : waits_q >> 1 != '0;

    if (rst_i) begin
      {step_q.valid, slots_q} <= '0;
      for (int k = VectorStoreStage; k > IssuedStage; k--) stages_o[k] <= emptied(stages_o[k-1]);
      stages_o[IssuedStage] <= emptied(step_q);
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (!rst_i && issue) begin
      writes_stay_in_order : assert (slots_q >> $bits(write_slot_t) * (VectorOperandStage + int'(step_q.delay)) == '0);
    end
  end

  systola_handshake_check #(
      .Width($bits(step_q))
  ) u_check (
      .clk_i,
      .rst_i,
      .valid_i(step_q.valid),
      .ready_i(issue),
      .item_i(step_q)
  );
`endif
endmodule
