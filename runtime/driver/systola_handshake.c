#include "systola_handshake.h"

// Between its two banks, the scratch buffer has room to prepare a greeting, and the stream.
enum { kLongestVectorBytes = 1024, kDraftOffset = 2048, kStreamOffset = 4096 };
enum { kUnwritten = 0xFF };

/// The sizes of instruction that a wrong bitstream is likely to have. A greeting is a whole number of each, so that it
/// leaves such a core ready for the right model.
static const size_t kUsualSizes[] = {6, 7, 8, 9, 10, 12};
enum { kGreetingBytes = SYSTOLA_WIDEST_BEAT_BYTES * 9 * 5 * 7, kMostNoOps = 64 };

/// The last byte of an instruction that writes to DRAM0, and to DRAM1.
enum { kWritesDram0 = 0x21, kWritesDram1 = 0x23 };
/// The 8-bit core reads no more of an instruction whose first bytes are zero.
enum { kInt8NoOpBytes = 2 };

struct Conversation {
  struct SystolaDma* dma;
  const struct SystolaBuffer* scratch;
  const struct SystolaCore* core;
  uint64_t timeout_us;
  struct SystolaCoreReport* report;
  size_t answer_bytes;  ///< that the last question left at the start of the scratch buffer
};

/// Whether a core with another size of instruction would take one of these bytes for a write to DRAM, or a core with
/// the other instruction set for anything but a NoOp.
static bool is_misread(const uint8_t* instruction, size_t size_bytes, size_t position) {
  const bool is_int8 = size_bytes == SYSTOLA_INT8_INSTRUCTION_BYTES;
  for (size_t i = 0; i < size_bytes; ++i) {
    if (instruction[i] == 0) continue;
    if (!is_int8 && (position + i) % SYSTOLA_INT8_INSTRUCTION_BYTES < kInt8NoOpBytes) return true;
    if (!is_int8 && instruction[i] != kWritesDram0 && instruction[i] != kWritesDram1) continue;
    for (size_t k = 0; k < sizeof kUsualSizes / sizeof *kUsualSizes; ++k) {
      if (kUsualSizes[k] != size_bytes && (position + i + 1) % kUsualSizes[k] == 0) return true;
    }
  }
  return false;
}

static enum SystolaStatus send(struct SystolaDma* dma, const struct SystolaBuffer* scratch, size_t size_bytes,
                               size_t instruction_bytes, uint64_t timeout_us) {
  systola_flush(scratch, kStreamOffset, size_bytes);
  return systola_dma_send(dma, scratch->address + kStreamOffset, size_bytes, instruction_bytes, timeout_us);
}

enum SystolaStatus systola_greet(struct SystolaDma* dma, const struct SystolaBuffer* scratch,
                                 struct SystolaBytes instructions, size_t instruction_bytes, uint64_t timeout_us) {
  uint8_t* const draft = scratch->bytes + kDraftOffset;
  __builtin_memcpy(draft, instructions.data, instructions.size_bytes);
  systola_place_banks(draft, instruction_bytes, scratch->address, scratch->address + SYSTOLA_SCRATCH_DRAM1_OFFSET);
  systola_flush(scratch, kDraftOffset, instructions.size_bytes);

  // Each instruction comes after as many NoOps as make it safe. If the other size divides ours, no number does.
  uint8_t* const stream = scratch->bytes + kStreamOffset;
  const size_t size_bytes = systola_round_up(kGreetingBytes, systola_stream_unit_bytes(instruction_bytes));
  __builtin_memset(stream, 0, size_bytes);
  size_t position = 0;
  for (const uint8_t* next = draft; next < draft + instructions.size_bytes; next += instruction_bytes) {
    for (int i = 0; i < kMostNoOps && is_misread(next, instruction_bytes, position); ++i) {
      position += instruction_bytes;
    }
    __builtin_memcpy(stream + position, next, instruction_bytes);
    position += instruction_bytes;
  }
  return send(dma, scratch, size_bytes, instruction_bytes, timeout_us);
}

/// Waits until a whole vector has come, or the time is up. A stream that stalled leaves an answer of no bytes.
static enum SystolaStatus listen(struct Conversation* talk, enum SystolaStatus sent) {
  talk->answer_bytes = 0;
  if (sent != SYSTOLA_OK) return sent == SYSTOLA_HANG ? SYSTOLA_OK : sent;
  struct SystolaWait wait = {.timeout_us = talk->timeout_us};
  const uint8_t* answer = NULL;
  do {
    bool is_idle = false;
    SYSTOLA_TRY(systola_dma_check(talk->dma, &is_idle));
    answer = systola_read(talk->scratch, 0, kLongestVectorBytes);
  } while (answer[talk->report->vector_bytes - 1] == kUnwritten && systola_keep_waiting(&wait, &talk->dma->platform));
  talk->answer_bytes = kLongestVectorBytes;
  while (talk->answer_bytes > 0 && answer[talk->answer_bytes - 1] == kUnwritten) --talk->answer_bytes;
  return SYSTOLA_OK;
}

static enum SystolaStatus ask(struct Conversation* talk, struct SystolaBytes question) {
  const size_t instruction_bytes = talk->core->instruction_bytes;
  const size_t size_bytes = systola_round_up(question.size_bytes, systola_stream_unit_bytes(instruction_bytes));
  systola_fill(talk->scratch, 0, kUnwritten, kLongestVectorBytes);
  __builtin_memset(talk->scratch->bytes + kStreamOffset, 0, size_bytes);
  __builtin_memcpy(talk->scratch->bytes + kStreamOffset, question.data, question.size_bytes);
  return listen(talk, send(talk->dma, talk->scratch, size_bytes, instruction_bytes, talk->timeout_us));
}

static enum SystolaStatus ask_identity(struct Conversation* talk, size_t index) {
  const size_t share = talk->core->identify.size_bytes / talk->core->identity.size_bytes;
  SYSTOLA_TRY(ask(talk, (struct SystolaBytes){talk->core->identify.data + index * share, share}));
  talk->report->identity[index] = talk->answer_bytes == 0 ? kUnwritten : talk->scratch->bytes[0];
  return SYSTOLA_OK;
}

static enum SystolaStatus differs(const struct Conversation* talk, const char* difference) {
  talk->report->difference = difference;
  return SYSTOLA_OTHER_ARCHITECTURE;
}

static enum SystolaStatus check_identity(struct Conversation* talk) {
  const struct SystolaBytes wanted = talk->core->identity;
  for (size_t i = 1; i < wanted.size_bytes && talk->answer_bytes != 0; ++i) SYSTOLA_TRY(ask_identity(talk, i));
  if (__builtin_memcmp(talk->report->identity, wanted.data, wanted.size_bytes) == 0) return SYSTOLA_OK;
  return differs(talk, "its identity differs");
}

static enum SystolaStatus check_tensil_core(struct Conversation* talk) {
  const struct SystolaCore* const core = talk->core;
  if (core->trial_count == 0) {
    return differs(talk, "it holds Tensil's core, which would skip this model's extended instructions");
  }
  if (talk->report->vector_bytes != core->vector_bytes) {
    return differs(talk, "its vectors have another size, so array_size or data_type differs");
  }
  for (const struct SystolaTrial* trial = core->trials; trial < core->trials + core->trial_count; ++trial) {
    SYSTOLA_TRY(ask(talk, trial->question));
    if (talk->answer_bytes != trial->answer.size_bytes ||
        __builtin_memcmp(talk->scratch->bytes, trial->answer.data, talk->answer_bytes) != 0) {
      return differs(talk, trial->difference);
    }
  }
  return SYSTOLA_OK;
}

enum SystolaStatus systola_handshake(struct SystolaDma* dma, const struct SystolaBuffer* scratch,
                                     const struct SystolaCore* core, uint64_t timeout_us,
                                     struct SystolaCoreReport* report) {
  struct Conversation talk = {dma, scratch, core, timeout_us, report, 0};
  *report = (struct SystolaCoreReport){.vector_bytes = core->vector_bytes};
  systola_write(scratch, SYSTOLA_SCRATCH_DRAM1_OFFSET, core->markers.data, core->markers.size_bytes);
  systola_fill(scratch, 0, kUnwritten, kLongestVectorBytes);
  SYSTOLA_TRY(listen(&talk, systola_greet(dma, scratch, core->greeting, core->instruction_bytes, timeout_us)));
  report->vector_bytes = talk.answer_bytes;
  if (talk.answer_bytes == 0) return SYSTOLA_NO_ANSWER;

  SYSTOLA_TRY(ask_identity(&talk, 0));
  report->is_tensil = report->identity[0] != core->identity.data[0];
  return report->is_tensil ? check_tensil_core(&talk) : check_identity(&talk);
}
